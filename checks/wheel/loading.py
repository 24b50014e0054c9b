"""What a wheel's Python files seem to do with its binaries. They are searched only where it matters."""

from msgspec import Struct


class Loading(Struct, frozen=True, omit_defaults=True):
    # Whether a file makes the symbols of what it loads visible to all that is loaded later.
    is_global: bool = False
    # The folders with DLLs that a file names while it extends the DLL search path.
    dll_folders: tuple[str, ...] = ()
    # Whether a file extends that path by something that it does not spell out.
    adds_unknown_folder: bool = False
    # The programs that the module of a console or GUI entry point names.
    launched: tuple[str, ...] = ()
