"""What is known of a wheel once it has been read. Facts depend on its bytes alone, never on config or the host."""

import posixpath
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Self

from isal import isal_zlib
from msgspec import Struct, msgpack

from checks.wheel.names import Names


class Format(StrEnum):
    ELF = "ELF"
    MACHO = "Mach-O"
    PE = "PE"


class Kind(StrEnum):
    EXTENSION = "extension"
    LIBRARY = "library"
    EXECUTABLE = "executable"


class Needed(Struct, frozen=True):
    name: str
    # A weak or delay-loaded library, without which the file still loads.
    optional: bool = False


class Imports(Struct, frozen=True):
    """Symbols that a binary requires of one library at one version. Either is empty if the file does not say."""

    library: str
    version: str
    symbols: Names


class Binary(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One native file, or one architecture of a universal file."""

    path: str = ""
    # Size and checksum, which tell identical copies.
    content: tuple[int, int] = (0, 0)
    format: Format
    # As Linux wheel tags spell it, on every system.
    architecture: str
    kind: Kind
    # The SONAME or install name.
    soname: str = ""
    needed: tuple[Needed, ...] = ()
    # DT_RPATH or LC_RPATH entries.
    rpath: tuple[str, ...] = ()
    # None without a DT_RUNPATH; even an empty one turns DT_RPATH off.
    runpath: tuple[str, ...] | None = None
    # None if the file does not say.
    executable_stack: bool | None = False
    minimum_macos: tuple[int, int] | None = None
    exports: Names = Names()
    weak_exports: Names = Names()
    imports: tuple[Imports, ...] = ()
    # Text and hidden symbols, read in a deep scan only.
    strings: Names = Names()

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def search_path(self) -> tuple[str, ...]:
        """The entries that the loader uses."""
        return self.rpath if self.runpath is None else self.runpath

    def exported(self, *words: str) -> list[str]:
        return self.exports.containing(*words) + self.weak_exports.containing(*words)

    def imported(self, *words: str) -> list[str]:
        return [symbol for group in self.imports for symbol in group.symbols.containing(*words)]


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
