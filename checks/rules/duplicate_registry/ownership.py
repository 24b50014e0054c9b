"""Which holder of a registry is its owner, and so which are copies."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from checks.model import code
from checks.wheel.binary import Binary
from checks.wheel.filenames import stable_path, without_abi_tag
from checks.wheel.load.registries import Holder, RegistryTable
from checks.wheel.subjects.inspection import Inspection


class Copy(Struct, frozen=True):
    table: RegistryTable
    holder: Holder
    # None if a required package owns the table.
    owner: Binary | None

    @property
    def owner_name(self) -> str:
        return code(without_abi_tag(self.owner.name) if self.owner else self.table.registry.package)


def copies(inspection: Inspection, tables: Iterable[RegistryTable]) -> Iterator[Copy]:
    for table in tables:
        is_external = (
            table.registry.package in inspection.installation.requirements if table.registry.package else False
        )
        owner = None if is_external else _configured(inspection, table) or _owner(inspection, table).binary
        yield from (Copy(table, holder, owner) for holder in table.holders if holder.binary is not owner)


def fix_for(copy: Copy) -> str:
    return (
        f"Link the shared library that holds the table (now {copy.owner_name}) instead of the static one, "
        "or drop the link where the file calls nothing in the runtime."
    )


def _configured(inspection: Inspection, table: RegistryTable) -> Binary | None:
    pattern = table.registry.owner
    for binary in (*(holder.binary for holder in table.holders), *inspection.installation.distinct) if pattern else ():
        names = (binary.path, binary.name)
        if stable_path(binary.path) == stable_path(pattern) or any(fnmatchcase(name, pattern) for name in names):
            return binary
    return None


def _owner(inspection: Inspection, table: RegistryTable) -> Holder:
    """Head and base choose together, so that the blame falls on the library that became a copy and on no other."""
    ours = {inspection.key(holder.binary): holder for holder in table.holders}
    theirs = _other_holders(inspection, table)
    if not theirs:
        return max(table.holders, key=_claim)
    head, base = (theirs, ours) if inspection.is_base else (ours, theirs)
    left = [key for key in base if key not in head]
    # A newcomer can own the table only if it has taken it over from another library.
    eligible = list(head) if left else list(base)
    chosen = max(eligible, key=lambda key: (*_claim(head[key])[:2], key in base, _claim(head[key])))
    return ours[chosen] if chosen in ours else max((ours[key] for key in left), key=_claim)


def _other_holders(inspection: Inspection, table: RegistryTable) -> dict[str, Holder]:
    other = inspection.counterpart
    if other is None:
        return {}
    same = [one for one in (*other.registries.known, *other.registries.suspected) if one.registry == table.registry]
    # The namespace may hold a version.
    closest = max(same, key=lambda one: one.scope == table.scope, default=None)
    return {other.key(holder.binary): holder for holder in closest.holders} if closest else {}


def _claim(holder: Holder) -> tuple[bool, int, int]:
    """The owner exports the table, is the one that others link, and is usually the largest."""
    return bool(holder.symbol), holder.users, holder.binary.content[0]
