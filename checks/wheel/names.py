"""Many names in little memory. A large library has 75,000 symbols, and rules only ever search them."""

from collections.abc import Iterable, Iterator, Set
from typing import Self

from isal import isal_zlib
from msgspec import Struct
from stringzilla import find

# Deflating so little saves less than it costs to hand the interpreter lock to another thread.
_PLAIN_BYTES = 16384


class Names(Struct, frozen=True, array_like=True):
    # Each block is NUL-separated names: deflated, or plain after one more NUL.
    blocks: tuple[bytes, ...] = ()

    @classmethod
    def pack(cls, blocks: Iterable[bytes]) -> Self:
        return cls(tuple(_pack(block) for block in blocks if block))

    def __bool__(self) -> bool:
        return bool(self.blocks)

    def __iter__(self) -> Iterator[str]:
        for block in self.blocks:
            yield from text(_unpack(block)).split("\0")

    def among(self, wanted: Set[str]) -> set[str]:
        found: set[str] = set()
        for block in self.blocks if wanted else ():
            found.update(filter(wanted.__contains__, text(_unpack(block)).split("\0")))
        return found

    def containing(self, *words: str) -> list[str]:
        """The names that hold any of the words."""
        found: dict[str, None] = {}
        for packed in self.blocks:
            block = _unpack(packed) + b"\0"
            for word in words:
                end = 0
                while (hit := find(block, word.encode(), end)) >= 0 and end < len(block):
                    start, end = block.rfind(b"\0", 0, hit) + 1, block.index(b"\0", hit) + 1
                    found[text(block[start : end - 1])] = None
        return list(found)


def _pack(block: bytes) -> bytes:
    return b"\0" + block if len(block) <= _PLAIN_BYTES else deflate(block)


def _unpack(packed: bytes) -> bytes:
    return isal_zlib.decompress(packed) if packed[0] else packed[1:]


def deflate(data: bytes) -> bytes:
    # Facts are compared, and at higher levels ISA-L gives different bytes in different threads.
    return isal_zlib.compress(data, 0)


def text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def demangled(symbol: str) -> str:
    """A symbol as its author wrote it, for names that are shown."""
    import pycxxfilt

    try:
        return pycxxfilt.demangle(symbol) or symbol
    except ValueError:
        return symbol
