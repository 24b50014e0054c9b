"""What a wheel's Python files seem to do with its binaries. They are searched only where it matters."""

from msgspec import Struct


class Loading(Struct, frozen=True, omit_defaults=True):
    # Whether a file makes the symbols of what it loads visible to all that is loaded later.
    is_global: bool = False
    # The folders with DLLs that a file names while it extends the DLL search path.
    dll_folders: tuple[str, ...] = ()
    # A file that extends that path or loads DLLs by other means than a repair tool's, perhaps by a computed name.
    dll_script: str = ""
