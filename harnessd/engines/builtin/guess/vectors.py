"""Word vectors drawn from a multilingual sentence encoder (see `NOTICE.txt`). Words of like meaning get like vectors.

The file holds a header, the sorted CRC-32 of each word, and then each word's vector at half a byte a number. It is
searched as it lies, so it loads at once and takes no more memory than its size.
"""

import struct
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import mul
from pathlib import Path

VECTORS_FILE = "vectors.bin"
DIMENSIONS = 96
# A vector's numbers are whole, and go from minus this to this.
LARGEST = 7

_FORMAT = 1
_HEADER = struct.Struct("<III")
_KEY_BYTES = 4
_ROW_BYTES = DIMENSIONS // 2
_NUMBERS = {f"{number + LARGEST:x}": number for number in range(-LARGEST, LARGEST + 1)}


class Vectors:
    def __init__(self, data: bytes) -> None:
        """Raises ValueError for a damaged file, or one of another format."""
        version, self._count, checksum = _HEADER.unpack_from(data.ljust(_HEADER.size))
        if version != _FORMAT or checksum != zlib.crc32(memoryview(data)[_HEADER.size :]):
            raise ValueError("the word vectors are damaged, or of another format")
        self._data = data

    @staticmethod
    @cache
    def load() -> "Vectors":
        return Vectors(Path(__file__).with_name(VECTORS_FILE).read_bytes())

    def __contains__(self, word: str) -> bool:
        return self._row(word) is not None

    def of(self, word: str) -> list[int] | None:
        """The word has no capitals or accents."""
        row = self._row(word)
        if row is None:
            return None
        start = _HEADER.size + self._count * _KEY_BYTES + row * _ROW_BYTES
        return [_NUMBERS[digit] for digit in self._data[start : start + _ROW_BYTES].hex()]

    def _row(self, word: str) -> int | None:
        key = _key(word)
        row = bisect_left(range(self._count), key, key=self._key_at)
        return row if row < self._count and self._key_at(row) == key else None

    def _key_at(self, row: int) -> bytes:
        start = _HEADER.size + row * _KEY_BYTES
        return self._data[start : start + _KEY_BYTES]


def dot(one: Iterable[float], other: Sequence[float]) -> float:
    return float(sum(map(mul, one, other)))


def encode_vectors(vectors: Mapping[str, Sequence[int]]) -> bytes:
    rows = sorted({_key(word): vector for word, vector in vectors.items()}.items())
    digits = "".join(f"{number + LARGEST:x}" for _, vector in rows for number in vector)
    body = b"".join(key for key, _ in rows) + bytes.fromhex(digits)
    return _HEADER.pack(_FORMAT, len(rows), zlib.crc32(body)) + body


def _key(word: str) -> bytes:
    return zlib.crc32(word.encode(errors="replace")).to_bytes(_KEY_BYTES)
