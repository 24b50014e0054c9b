"""What is known of one native file once it has been read."""

import posixpath
from enum import StrEnum

from msgspec import Struct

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
