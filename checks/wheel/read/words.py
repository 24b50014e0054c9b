"""Plain text in extension modules, for what their symbols do not tell."""

from collections.abc import Iterable

from checks.wheel.limits import MIB
from checks.wheel.read.archive import Archive, Member

_OVERLAP = 256
_MAX_SEARCHED_BYTES = 512 * MIB
_MAX_NAMES = 20


def names_in(archive: Archive, members: Iterable[Member], names: list[str]) -> set[str]:
    """Those of the names that any of the members holds. Past the limits, all are taken to be there."""
    searched = list(members) if names else []
    if sum(member.file_size for member in searched) > _MAX_SEARCHED_BYTES:
        return set(names)
    found = set(names[_MAX_NAMES:] if searched else ())
    for member in searched:
        tail = b""
        for block in archive.blocks(member):
            data = tail + block
            found.update(name for name in names if name not in found and name.encode() in data)
            tail = block[-_OVERLAP:]
    return found
