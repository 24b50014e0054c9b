"""`suspected-registry`, against the base: state that one library held, and that the change gives to a second."""

from collections.abc import Iterator

from checks.model import Finding, Severity, code
from checks.rules.duplicate_registry.advice import link_the_owner
from checks.rules.duplicate_registry.ownership import fix_for
from checks.rules.duplicate_registry.wording import SPLIT, distinct_name, suggested_entry
from checks.rules.wheel_wording import listed_symbols
from checks.wheel.load.new_copies import Build, NewCopy, find_new_copies
from checks.wheel.mangling import own_name
from checks.wheel.subjects.comparison import WheelPair
from checks.wheel.subjects.inspection import Inspection


def check(pair: WheelPair) -> Iterator[Finding]:
    # What could not be read on the base may have held the same copies.
    for head, base in () if pair.base.damaged else pair.platforms:
        for copy in find_new_copies(Build(head.installation, head.key), Build(base.installation, base.key)):
            if not _is_reported(head, base, copy):
                yield _finding(head, copy)


def _is_reported(head: Inspection, base: Inspection, copy: NewCopy) -> bool:
    """Whether a rule on one wheel already blames the change for these two files."""
    both = {head.key(copy.binary), head.key(copy.original)}
    before = _tables(base)
    return any(both <= keys and not both <= before.get(table, set()) for table, keys in _tables(head).items())


def _tables(inspection: Inspection) -> dict[object, set[str]]:
    tables: dict[object, set[str]] = {}
    for table in (*inspection.registries.known, *inspection.registries.suspected):
        tables.setdefault(table.registry, set()).update(inspection.key(one.binary) for one in table.holders)
    return tables


def _finding(head: Inspection, copy: NewCopy) -> Finding:
    name, symbols = own_name(copy.symbols[0]), listed_symbols(copy.symbols, 2)
    other = distinct_name(copy.original, head.installation.distinct)
    fix = fix_for(head, copy.original)
    if copy.absorbed:
        core = code(copy.absorbed.name)
        evidence = f"It no longer links {core}, which held {symbols}, so it seems to have a copy, as {other} does."
        fix = link_the_owner(f"a shared {core}")
    else:
        evidence = f"It now defines {symbols}, as {other} does."
    return head.finding(
        "suspected-registry",
        copy.binary,
        Severity.WARNING,
        subject=name,
        identity=name,
        summary=f"More than one library defines {code(name)}, which looks like a registry",
        message=f"{evidence} {SPLIT}",
        fix=f"{fix} {suggested_entry(copy.symbols[0], is_stripped=copy.absorbed is not None)}",
    )
