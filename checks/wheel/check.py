"""The wheel checks from facts to a triaged report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from checks.catalog import WHEEL_CHECKS
from checks.config import Config
from checks.model import Finding, Progress, Report, Status, Unchecked, merge, no_progress
from checks.rules.wheel_list import RULES
from checks.triage import triage
from checks.wheel.batch import WheelBatch
from checks.wheel.changes import describe_change
from checks.wheel.facts import Wheel
from checks.wheel.file_keys import file_keys
from checks.wheel.inspection import Inspection, Inspector
from checks.wheel.load.installation import Installation
from checks.wheel.pairing import pair_wheels
from checks.wheel.tags import Platform, System, parse_filename

if TYPE_CHECKING:
    from checks.index.model import PackageIndex


def check_wheels(
    head: WheelBatch,
    base: WheelBatch | None,
    config: Config,
    *,
    deep: bool = False,
    index: "PackageIndex | None" = None,
    progress: Progress = no_progress,
) -> Report:
    """Without a `base`, or a sound partner in it, a wheel's findings are unclassified. `index` is None offline."""
    base = base or WheelBatch()
    inspector = Inspector(config, index, progress, deep=deep)
    modelled = [wheel for wheel in head.wheels if _platforms(wheel)]
    unchecked = [*head.unchecked, *(replace(item, what=f"the base's {item.what}") for item in base.unchecked)]
    for wheel in head.wheels:
        if not _platforms(wheel):
            reason = "only wheels for Linux, macOS and Windows can be checked"
            unchecked.append(Unchecked(wheel.filename, reason, blocking=not modelled, checks=WHEEL_CHECKS))
    reports = [Report(unchecked=tuple(unchecked))]
    for done, (wheel, partner) in enumerate(pair_wheels(modelled, base.wheels)):
        progress(f"Checking {wheel.filename}", done, len(modelled))
        reports.append(_check_pair(wheel, None if partner is None or partner.damaged else partner, inspector))
    return replace(merge(reports), deep=inspector.deep_work() if modelled else ())


def _platforms(wheel: Wheel) -> list[Platform]:
    return [platform for platform in parse_filename(wheel.filename).platforms if platform.system is not System.OTHER]


def _check_pair(wheel: Wheel, partner: Wheel | None, inspector: Inspector) -> Report:
    our_keys, their_keys = file_keys(wheel, partner)
    ours = _inspect(wheel, inspector, our_keys)
    # A universal2 base excuses nothing in a thin wheel by a fault of its other architecture.
    theirs = _inspect(partner, inspector, their_keys, only=ours) if partner else {}
    for place, inspection in theirs.items():
        inspection.is_base, inspection.counterpart, ours[place].counterpart = True, ours[place], inspection
    findings = triage(_run_rules(ours), _run_rules(theirs) if partner else None)
    # What could not be looked at on one side is neither new on the other nor fixed.
    head_doubts, base_doubts = _doubts(ours), _doubts(theirs)
    unclear, unproven = _checks(base_doubts), WHEEL_CHECKS if wheel.damaged else _checks(head_doubts)
    kept = [
        replace(finding, wheel=wheel.filename, status=_status(finding, unclear))
        for finding in findings
        if not (finding.status is Status.FIXED and finding.check in unproven)
    ]
    if any(finding.status is Status.UNCLASSIFIED for finding in kept):
        head_doubts += [replace(item, what=f"on the base, {item.what}") for item in base_doubts if item.blocking]
    change = describe_change(wheel, partner) if partner else None
    return Report(
        findings=tuple(kept),
        unchecked=tuple(head_doubts),
        checks=WHEEL_CHECKS,
        wheels=(wheel.filename,),
        changes=(change,) if change else (),
    )


_Inspections = Mapping[tuple[System, str], Inspection]


def _inspect(
    wheel: Wheel, inspector: Inspector, keys: Mapping[str, str], only: _Inspections | None = None
) -> _Inspections:
    return {
        (platform.system, platform.architecture): inspector.inspect(Installation(wheel, platform), keys)
        for platform in _platforms(wheel)
        if only is None or (platform.system, platform.architecture) in only
    }


def _run_rules(inspections: _Inspections) -> list[Finding]:
    """A fault that the architectures of a universal file share is one finding."""
    found: dict[object, Finding] = {}
    for inspection in inspections.values():
        for rule in RULES:
            for finding in rule(inspection):
                found.setdefault((finding.rule, finding.path, finding.subject, finding.severity), finding)
    return list(found.values())


def _doubts(inspections: _Inspections) -> list[Unchecked]:
    return [item for inspection in inspections.values() for item in inspection.unchecked]


def _checks(doubts: Sequence[Unchecked]) -> frozenset[str]:
    return frozenset(check for item in doubts if item.blocking for check in item.checks)


def _status(finding: Finding, unclear: frozenset[str]) -> Status:
    return Status.UNCLASSIFIED if finding.status is Status.NEW and finding.check in unclear else finding.status
