"""What the rules that compare a wheel with its requirements could not see."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from checks.model import Unchecked
from checks.phrases import and_more
from checks.wheel.subjects.inspection import Inspection

_CHECKS = frozenset({"duplicate-registry"})


def uncompared(inspection: Inspection) -> Iterator[Unchecked]:
    neighbours, head = inspection.neighbours, inspection.counterpart if inspection.is_base else None
    failed = neighbours.failed
    if head:
        # Only where the head has something to be excused of.
        seen = {one.project for one in head.neighbours.found}
        failed = {package: reason for package, reason in failed.items() if package in seen}
    yield from _by_reason(failed, blocking=True)
    yield from _by_reason(neighbours.unseen, blocking=False)


def _by_reason(reasons: Mapping[str, str], *, blocking: bool) -> Iterator[Unchecked]:
    packages = defaultdict(list)
    for package, reason in sorted(reasons.items()):
        packages[reason].append(package)
    for reason, names in packages.items():
        what = f"clashes with the files of {and_more(names, 2, str)}"
        yield Unchecked(what, reason, blocking=blocking, checks=_CHECKS)
