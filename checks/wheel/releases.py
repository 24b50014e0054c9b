"""A project's previous release as the base of its new wheels."""

from collections.abc import Iterator

from packaging.version import Version

from checks.catalog import WHEEL_CHECKS
from checks.index.model import IndexedWheel, IndexFailure, PackageIndex
from checks.model import Progress, Unchecked, no_progress
from checks.wheel.batch import WheelBatch, join_batches, read_wheels
from checks.wheel.facts import Files, Wheel
from checks.wheel.pairing import pair_wheels


def previous_release(
    head: WheelBatch, index: PackageIndex, *, deep: bool = False, progress: Progress = no_progress
) -> tuple[WheelBatch, tuple[Unchecked, ...]]:
    """For each project, the newest final release below the head's version; and what could not be had of that."""
    projects: dict[str, list[Wheel]] = {}
    for wheel in head.wheels:
        projects.setdefault(wheel.project, []).append(wheel)
    parts = [part for wheels in projects.values() for part in _release(wheels, index, deep, progress)]
    base = join_batches(part for part in parts if isinstance(part, WheelBatch))
    return base, tuple(part for part in parts if isinstance(part, Unchecked))


def _release(
    head: list[Wheel], index: PackageIndex, deep: bool, progress: Progress
) -> Iterator[WheelBatch | Unchecked]:
    project, version = head[0].project, min(Version(wheel.version) for wheel in head)
    what = f"the release of {project} before {version}"
    try:
        published = {wheel.filename: wheel for wheel in index.release_before(project, version)}
    except IndexFailure as failure:
        yield Unchecked(what, str(failure), checks=WHEEL_CHECKS)
        return
    if not published:
        reason = "there is no earlier release with wheels, so these were judged without a baseline"
        yield Unchecked(what, reason, blocking=False, checks=WHEEL_CHECKS)
    named = [_by_name(project, wheel) for wheel in published.values()]
    partners = {partner.filename for _, partner in pair_wheels(head, named) if partner}
    for wheel in named:
        if wheel.filename not in partners:
            yield WheelBatch((wheel,))
            continue
        try:
            yield read_wheels(
                index.download(published[wheel.filename]), name=wheel.filename, deep=deep, progress=progress
            )
        except IndexFailure as failure:
            yield Unchecked(f"on the base, {wheel.filename}", str(failure), checks=WHEEL_CHECKS)


def _by_name(project: str, wheel: IndexedWheel) -> Wheel:
    """A wheel that has no successor only shows which platform is gone, and is not worth a download."""
    return Wheel(
        filename=wheel.filename,
        project=project,
        version=str(wheel.version),
        size=wheel.size or 0,
        tags=(),
        requires=(),
        files=Files.pack(()),
        folders=(),
        binaries=(),
    )
