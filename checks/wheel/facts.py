"""What is known of a wheel once it has been read. Facts depend on its bytes alone, never on config or the host."""

from collections.abc import Iterable, Iterator
from typing import Self

from isal import isal_zlib
from msgspec import Struct, msgpack

from checks.wheel.binary import Binary


class File(Struct, frozen=True, array_like=True, gc=False):
    """Any member of a wheel, as the zip directory lists it."""

    path: str
    size: int
    crc: int
    # Type and permissions, as in `st_mode`; 0 if the archive has none.
    mode: int


class Files(Struct, frozen=True, array_like=True):
    """A wheel's file list, deflated, since it may have tens of thousands of entries and few rules read it."""

    packed: bytes

    @classmethod
    def pack(cls, files: Iterable[File]) -> Self:
        return cls(isal_zlib.compress(msgpack.encode(list(files)), 1))

    def __iter__(self) -> Iterator[File]:
        return iter(msgpack.decode(isal_zlib.decompress(self.packed), type=list[File]))


class Wheel(Struct, frozen=True, kw_only=True):
    filename: str
    project: str
    version: str
    size: int
    # From the WHEEL file.
    tags: tuple[str, ...]
    # Every Requires-Dist line, whatever its marker.
    requires: tuple[str, ...]
    files: Files
    # The folders that hold a file.
    folders: tuple[str, ...]
    binaries: tuple[Binary, ...]
    # Symbolic links and linker scripts named like libraries. Installed, they are text files.
    placeholders: tuple[str, ...] = ()
    # Members that could not be read, each with the reader's error.
    damaged: dict[str, str] = {}
    # Each binary that a Python file seems to load by path, and that file. Looked for only where it matters.
    preloads: dict[str, str] = {}
    deep: bool = False
    # The artifacts or folders that held it, which tell wheels of one name apart.
    origins: tuple[str, ...] = ()
