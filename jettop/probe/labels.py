"""The words with which a report says what kind of work it counts."""

from typing import Literal, Sequence

Precision = Literal["fp64", "fp32", "tf32", "bf16", "fp16", "fp8", "fp4", "int8", "int4"]
Engine = Literal["gpu", "dla", "cpu"]
ItemUnit = Literal["items", "tokens"]

_LEAST_SIDE = 16  # pixels


def is_images(shape: Sequence[int]) -> bool:
    """Whether it is a batch of colour images, in NCHW or NHWC. One channel may as well be sound."""
    if len(shape) != 4:
        return False
    channels, *sides = shape[1:] if shape[1] == 3 else shape[:0:-1]
    return channels == 3 and min(sides) >= _LEAST_SIDE
