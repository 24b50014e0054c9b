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
    # Its exports count as the needing library's own (LC_REEXPORT_DYLIB).
    reexport: bool = False


# The `library` of Mach-O imports that are bound to the program that loads the file.
MAIN_PROGRAM = "@executable"


class Imports(Struct, frozen=True):
    """Symbols that a binary requires of one library at one version. Weak imports are left out.

    Either is empty if the file does not say: an unversioned ELF symbol, or a Mach-O flat lookup.
    """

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
    sdk_macos: tuple[int, int] | None = None
    # PE only, as in (14, 40).
    linker_version: tuple[int, int] | None = None
    # The GNU build id, Mach-O UUID or CodeView GUID, in hex.
    build_id: str = ""
    exports: Names = Names()
    weak_exports: Names = Names()
    # Those of the strong and weak exports that are writable or thread-local variables.
    data_exports: Names = Names()
    # Variables that are not exported and are named like a registry, if a library has a small table of local symbols.
    hidden_data: Names = Names()
    imports: tuple[Imports, ...] = ()
    # Which of `numpy.core` and `numpy._core` its constants name.
    numpy_modules: tuple[str, ...] = ()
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
