"""Readings that move as real ones do."""

import random


def wander(low, high, step):
    """A random walk between two limits, which starts half way."""
    value = (low + high) / 2
    while True:
        value = min(high, max(low, value + (2 * random.random() - 1) * step))
        yield value
