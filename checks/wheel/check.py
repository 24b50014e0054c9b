"""The wheel checks: pairs the wheels, and hands the runner each kind of subject."""

import posixpath
from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING

from msgspec.structs import replace

from checks.catalog import WHEEL_CHECKS, Input
from checks.config import Config
from checks.model import Progress, Report, Unchecked, merge, no_progress
from checks.phrases import count, listed
from checks.run import run_on_both, run_once
from checks.wheel.batch import WheelBatch
from checks.wheel.facts import Wheel
from checks.wheel.pairing import pair_wheels
from checks.wheel.subjects.changes import describe_change
from checks.wheel.subjects.comparison import WheelPair, WheelSet
from checks.wheel.subjects.inspection import Inspection, inspect, modelled_platforms
from checks.wheel.subjects.scan import Scan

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
    expected: Collection[str] | None = None,
) -> Report:
    """Without a `base`, or a partner in it, a wheel's findings are unclassified. `index` is None offline.

    `expected` has the file names of the wheels that the head is meant to build, by default all of the base's. Only
    their platforms can be reported as absent.
    """
    base = base or WheelBatch()
    scan = Scan(config, index, progress, deep=deep, head=head.wheels, base=base.wheels)
    modelled = [wheel for wheel in head.wheels if modelled_platforms(wheel)]
    unchecked = [*head.unchecked, *(replace(item, what=f"on the base, {item.what}") for item in base.unchecked)]
    for wheel in head.wheels:
        if not modelled_platforms(wheel):
            reason = "only wheels for Linux, macOS and Windows can be checked"
            unchecked.append(Unchecked(wheel.filename, reason, blocking=not modelled, checks=WHEEL_CHECKS))
    reports = [Report(unchecked=tuple(unchecked))]
    names = Counter(wheel.filename for wheel in modelled)
    inspections: list[Inspection] = []
    for done, (wheel, partner) in enumerate(pair_wheels(modelled, base.wheels)):
        progress(f"Checking {wheel.filename}", done, len(modelled))
        ours, theirs = inspect(scan, wheel, partner)
        reports.append(_attribute(_judge(scan, ours, theirs), wheel, has_namesake=names[wheel.filename] > 1))
        inspections += ours
        if base.wheels and partner is None:
            reason = "the base has no wheel of the same project, Python and platform"
            reports.append(Report(unchecked=(Unchecked(f"what changed in {wheel.filename}", reason, blocking=False),)))
    reports.append(run_once(Input.WHEEL_SET, WheelSet(scan, head, base, inspections, expected)))
    return merge([Report(deep=_deep_work(scan) if deep and modelled else ()), *reports])


def _judge(scan: Scan, ours: list[Inspection], theirs: list[Inspection]) -> Report:
    report = run_on_both(Input.WHEEL, ours, theirs or None)
    if not theirs:
        return report
    pair = WheelPair(scan, ours, theirs)
    change = describe_change(pair.head, pair.base)
    return merge([report, run_once(Input.WHEEL_PAIR, pair), Report(changes=(change,) if change else ())])


def _attribute(report: Report, wheel: Wheel, *, has_namesake: bool) -> Report:
    """Name the head wheel, even in what was fixed and so found in the base."""
    places = [posixpath.basename(origin.rstrip("/")) for origin in wheel.origins if origin]
    ending = f" This is the wheel from {listed(places)}." if has_namesake and places else ""
    findings = tuple(replace(one, wheel=wheel.filename, message=one.message + ending) for one in report.findings)
    return replace(report, findings=findings, wheels=(wheel.filename,))


def _deep_work(scan: Scan) -> tuple[str, ...]:
    done = ["searched the libraries for hidden registry copies"]
    if scan.compared:
        done.append(f"compared imported symbols with {', '.join(scan.compared)}")
    if scan.walked:
        done.append(f"looked for wheels of {count(len(scan.walked), 'required package')}")
    return tuple(done)
