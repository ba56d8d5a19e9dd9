"""Splits thousands of lines into their shapes and their numbers with NumPy."""

from __future__ import annotations

from io import BytesIO
from itertools import compress
from operator import ne
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from jettop.sources.tegrastats.grammar import to_numbers

Indices: TypeAlias = NDArray[np.intp]
Words: TypeAlias = NDArray[np.uint64]

_WORD = 8  # bytes: a number this short is converted inside one integer
_NUL_TO_ZERO = bytes.maketrans(b"\0", b"0")
_POWERS = 10.0 ** np.array([*range(_WORD), 0])  # by the bytes after a dot; all eight means that there is none
_ONE, _FOUR, _EIGHT, _TOP_BYTE = map(np.uint64, (1, 4, 8, 56))
_BIT_0_OF_EACH_BYTE = np.uint64(0x0101010101010101)

# Characters are XORed with "0". That turns a digit into its value, and leaves bit 4 set only in a dot.
_ZERO, _DOT = np.uint8(ord("0")), np.uint8(ord(".") ^ ord("0"))
_DOT_BITS = np.uint64(0x1010101010101010)
_LONE_DOT = np.uint64(_DOT) << _TOP_BYTE

# Freeing one large block teaches glibc to keep memory of that size. Otherwise it returns each chunk's
# temporary arrays to the system, and faulting them in again takes a tenth of the time.
np.empty(2**24, np.uint8)


class NumberScan:
    """The shapes of many clean lines, and all their numbers in one sequence."""

    def __init__(self, lines: bytes) -> None:
        self._lines, size = lines, len(lines)
        chars = np.frombuffer(lines, np.uint8)
        digits = np.empty((size // _WORD + 2) * _WORD, np.uint8)
        np.bitwise_xor(chars, _ZERO, out=digits[:size])
        in_number = np.zeros(size + 1, bool)  # it starts one character early
        np.less(digits[:size], 10, out=in_number[1:])
        in_number[1:] |= digits[:size] == _DOT

        self.shapes, self.shape_of_line = _distinct(_shapes(chars, in_number))
        counts = np.array([shape.count(b"0") for shape in self.shapes]).take(self.shape_of_line)
        self.first_of_line = counts.cumsum() - counts  # the place of its first number

        edges = np.flatnonzero(in_number[1:] != in_number[:-1])
        self._starts, self._stops = edges[::2], edges[1::2]
        self._words = _words_at(digits.view("<u8"), self._starts)
        padding = self._starts - self._stops
        padding += _WORD
        padding <<= 3
        self._words <<= padding.view(np.uint64)
        self._words[padding < 0] = _DOT_BITS  # too long, and so left to Python like any with several dots

    def texts(self, numbers: Indices) -> list[bytes]:
        starts, stops = self._starts[numbers].tolist(), self._stops[numbers].tolist()
        return [self._lines[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def spellings(self, numbers: Indices) -> NDArray[np.int64]:
        """The characters of each number in one integer. Those of over eight are all alike."""
        lengths = np.minimum(self._stops[numbers] - self._starts[numbers], _WORD)
        words = self._words.take(numbers).view(np.int64)
        words |= (lengths - 1) << 5  # the top bits of a character are free, and this tells 01 from 1
        return words

    def values(self, numbers: Indices) -> NDArray[np.float64]:
        """`numbers` has a row for each slot of a shape, so most rows hold no dot at all."""
        words = self._words.take(numbers)
        decimal = np.flatnonzero(np.bitwise_or.reduce(words, axis=1) & _DOT_BITS)
        words[decimal], powers, is_odd = _without_dot(words[decimal])
        values = _integers(words).astype(float)
        if len(decimal):
            fractions, odd = values[decimal] / powers, np.flatnonzero(is_odd)
            fractions.put(odd, to_numbers(self.texts(numbers[decimal].take(odd))))
            values[decimal] = fractions
        return values


def _shapes(chars: NDArray[np.uint8], in_number: NDArray[np.bool_]) -> bytearray:
    """A NUL stands in for each number while the digits are deleted: clean lines have none of their own."""
    marked = bytearray(len(chars))  # it translates faster than bytes
    np.multiply(chars, (in_number[1:] <= in_number[:-1]).view(np.uint8), out=np.frombuffer(marked, np.uint8))
    return marked.translate(_NUL_TO_ZERO, b"0123456789.")


def _distinct(text: bytearray) -> tuple[list[bytes], Indices]:
    """The different lines, and each line's place among them. Most are like the one before."""
    first = text[: text.find(b"\n") + 1]
    count, rest = divmod(len(text), len(first))
    if not rest and text == first * count:
        return [bytes(first[:-1])], np.zeros(count, np.intp)
    lines = BytesIO(text).readlines()
    changes = [0, *compress(range(1, len(lines)), map(ne, lines[1:], lines))]  # cheaper than hashing them all
    seen: dict[bytes, int] = {}
    places = [seen.setdefault(lines[line], len(seen)) for line in changes]
    return [line[:-1] for line in seen], np.repeat(places, np.diff([*changes, len(lines)]))


def _words_at(text: Words, starts: Indices) -> Words:
    """The eight bytes from each start. Joining two aligned words is faster than fetching an unaligned one."""
    places, bits = starts >> 3, (starts.astype(np.uint8) & 7) * 8
    words, following = text.take(places), text[1:].take(places)
    words >>= bits
    following <<= 64 - bits
    words |= following
    return words


def _without_dot(words: Words) -> tuple[Words, NDArray[np.float64], NDArray[np.bool_]]:
    """The digits closed up, the power of ten to divide by, and where those two do not give the number."""
    dot = (words & _DOT_BITS) >> _FOUR
    before = dot - (dot != 0)
    after = ~(before | (dot << _EIGHT) - dot)
    digits = (words & before) << _EIGHT | words & after
    bytes_after = (after & _BIT_0_OF_EACH_BYTE) * _BIT_0_OF_EACH_BYTE >> _TOP_BYTE  # the product adds them up
    return digits, _POWERS.take(bytes_after.view(np.int64)), (dot & before != 0) | (words == _LONE_DOT)


def _integers(words: Words) -> NDArray[np.int64]:
    """Joins eight digits in three steps: into pairs, into fours, into one. Overwrites `words`."""
    for digits, mask in ((1, 0), (2, 0x00FF00FF00FF00FF), (4, 0x0000FFFF0000FFFF)):
        if mask:
            words &= np.uint64(mask)
        words *= np.uint64((10**digits << 8 * digits) + 1)
        words >>= np.uint64(8 * digits)
    return words.view(np.int64)
