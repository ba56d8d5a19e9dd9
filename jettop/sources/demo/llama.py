"""The demo's language models: what a token costs, from Meta's published shapes."""

from dataclasses import dataclass

from jettop.model.work import Rates

_VOCABULARY = 128_256
_CACHE_HEADS = 8  # of keys, and as many of values
_CACHE_BYTES = 2  # for each number
_CONTEXT = 2048  # tokens behind each new one, on average
_LONGEST_CONTEXT = 4096
_BATCH = 512  # prompt tokens that share one read of the weights
_SCRATCH_MIB = 256


@dataclass(frozen=True)
class Llama:
    """A Llama 3 model in one quantisation."""

    name: str
    weight_bits: float  # with their scales
    layers: int
    width: int
    heads: int
    feed_forward: int
    tied: bool = True  # the head is also the embedding

    @property
    def resident_mib(self) -> float:
        weights = self._body + self._head * (1 if self.tied else 2)
        return self._bytes(weights, _LONGEST_CONTEXT) / 2**20 + _SCRATCH_MIB

    def generating(self, most_ops_per_s: float, most_bytes_per_s: float) -> Rates:
        """Each token reads every weight and the cache."""
        weights = self._body + self._head
        ops, size = self._ops(weights), self._bytes(weights, _CONTEXT)
        per_s = min(most_ops_per_s / ops, most_bytes_per_s / size)
        return Rates(per_s, per_s * ops, 0.0, per_s * size / 1e9)

    def reading_prompt(self, most_ops_per_s: float, most_bytes_per_s: float) -> Rates:
        """Prompt tokens go through in batches, and skip the head."""
        ops, size = self._ops(self._body), self._bytes(self._body, _CONTEXT) / _BATCH
        per_s = min(most_ops_per_s / ops, most_bytes_per_s / size)
        return Rates(0.0, per_s * ops, per_s, per_s * size / 1e9)

    @property
    def _cache_width(self) -> int:
        return 2 * _CACHE_HEADS * self.width // self.heads

    @property
    def _body(self) -> int:
        return self.layers * self.width * (2 * self.width + self._cache_width + 3 * self.feed_forward)

    @property
    def _head(self) -> int:
        return self.width * _VOCABULARY

    def _ops(self, weights: int) -> float:
        return 2 * weights + 4 * self.layers * self.width * _CONTEXT

    def _bytes(self, weights: int, context: int) -> float:
        return weights * self.weight_bits / 8 + self.layers * self._cache_width * _CACHE_BYTES * context


_LARGEST_FIRST = (
    Llama("llama-3.1-8b Q8_0", 8.5, 32, 4096, 32, 14336, tied=False),
    Llama("llama-3.2-3b Q8_0", 8.5, 28, 3072, 24, 8192),
    Llama("llama-3.2-1b Q8_0", 8.5, 16, 2048, 32, 8192),
    Llama("llama-3.2-1b Q4_0", 4.5, 16, 2048, 32, 8192),
)


def largest_within(mib: float) -> Llama:
    """Or the smallest, if none fits."""
    return next((model for model in _LARGEST_FIRST if model.resident_mib <= mib), _LARGEST_FIRST[-1])
