"""`registry-copy`: a known registry that a further library defines."""

from collections.abc import Iterator

from checks.model import Finding, Severity, code
from checks.rules.duplicate_registry.ownership import Copy, copies, fix_for
from checks.wheel.mangling import qualified_name
from checks.wheel.subjects.inspection import Inspection


def check(inspection: Inspection) -> Iterator[Finding]:
    for copy in copies(inspection, inspection.registries.known):
        registry, symbol = copy.table.registry, copy.holder.symbol
        if not symbol:
            continue
        owner = f"the owner {copy.owner_name}" if copy.owner else f"the required package {copy.owner_name}"
        if _uses_runtime(inspection, copy):
            relation = "although it also uses the shared runtime"
        else:
            relation = "and uses nothing from the shared runtime"
        yield inspection.finding(
            "registry-copy",
            copy.holder.binary,
            Severity.ERROR,
            subject=registry.name,
            identity=registry.name,
            summary=f"More than one library holds the {code(registry.name)} registry",
            message=f"It defines {code(qualified_name(symbol) or symbol)}, as {owner} does, {relation}. "
            + registry.effect,
            fix=fix_for(copy),
        )


def _uses_runtime(inspection: Inspection, copy: Copy) -> bool:
    """Whether it links the owner, or imports anything from the registry's outermost namespace."""
    binary = copy.holder.binary
    if copy.owner and binary.path in inspection.installation.users.get(copy.owner.path, ()):
        return True
    namespace, is_nested, _ = qualified_name(copy.holder.symbol).partition("::")
    return bool(is_nested and binary.imported(f"N{len(namespace)}{namespace}", f"@{namespace}@@"))
