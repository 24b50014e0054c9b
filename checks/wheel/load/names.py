"""The names under which a loaded library satisfies the needs of other packages too."""

import posixpath

from checks.wheel.binary import Binary, Format, Kind
from checks.wheel.filenames import without_hash


def shared_name(binary: Binary) -> str:
    """Once it is loaded, whoever needs this name gets it. Empty if a hash or a path makes the name the wheel's own."""
    if binary.kind is not Kind.LIBRARY:
        return ""
    if binary.format is Format.MACHO:
        # dyld goes by the file for any other install name.
        name = posixpath.basename(binary.soname) if binary.soname.startswith("@rpath/") else ""
    else:
        name = binary.name if binary.format is Format.PE else binary.soname
    return name if without_hash(name) == name else ""


def loader_key(binary: Binary) -> str:
    """Of the files with one key a process maps only the first, since ELF and PE libraries are needed by name."""
    if binary.kind is not Kind.LIBRARY or binary.format is Format.MACHO:
        return binary.path
    return binary.name.lower() if binary.format is Format.PE else binary.name
