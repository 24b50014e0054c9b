"""Runs the rules of `target-rename`. Each finding is new by its nature: the base still had the name."""

from collections.abc import Iterator

from msgspec.structs import replace

from checks.model import Report, Status, Unchecked, code
from checks.rules.target_rename.export_removed import export_removed
from checks.rules.target_rename.hits import Hit, one_per_line
from checks.rules.target_rename.patch import diff, vet
from checks.rules.target_rename.shim_misuse import shim_misuse
from checks.rules.target_rename.stale_artifact import stale_artifact
from checks.rules.target_rename.stale_mention import stale_mention
from checks.rules.target_rename.stale_target import stale_target
from checks.rules.target_rename.tip import against_tip
from checks.rules.target_rename.whole_archive_dropped import whole_archive_dropped
from checks.source.change import Change, Side
from checks.source.renames.losses import Losses
from checks.source.renames.rename import Rename

CHECK = "target-rename"
RULES = (stale_target, shim_misuse, stale_artifact, export_removed, whole_archive_dropped, stale_mention)

_ONLY_THIS = frozenset({CHECK})


def check_target_rename(change: Change, tip: Side | None = None) -> Report:
    if CHECK in change.config.disable or not (change.base.cmake_files or change.head.cmake_files):
        return Report()
    hits: list[Hit] = []
    unchecked: list[Unchecked] = []
    if change.cmake_changed and (rename := Rename(change, Losses(change))):
        hits = vet(one_per_line(hit for rule in RULES for hit in rule(rename)), rename)
        unchecked += _not_judged(rename)
    if tip:
        seen = {hit.line_key for hit in hits}
        late, unread = against_tip(change, tip)
        hits += (hit for hit in late if hit.line_key not in seen)
        unchecked += unread
    hits.sort(key=lambda hit: hit.line_key)
    wanted = [hit for hit in hits if not any(entry.covers(hit.finding) for entry in change.config.ignore)]
    return Report(
        findings=tuple(replace(hit.finding, status=Status.NEW, identity=_identity(hit, change)) for hit in hits),
        unchecked=tuple(unchecked),
        checks=_ONLY_THIS,
        patch=diff(edit for hit in wanted for edit in hit.edits),
        needs_person=tuple(
            f"{hit.finding.path}:{hit.finding.line}: {code(hit.finding.subject)}: {hit.obstacle}"
            for hit in wanted
            if hit.obstacle
        ),
    )


def _identity(hit: Hit, change: Change) -> tuple[str, ...]:
    return tuple(map(change.base_path, hit.finding.identity))


def _not_judged(rename: Rename) -> Iterator[Unchecked]:
    for name in sorted({use.name for use in rename.uses} & rename.losses.in_doubt.keys()):
        if supplier := rename.losses.in_doubt[name]:
            reason = f"its definition is gone, but {supplier} may supply it now, so its uses were not judged"
            yield Unchecked(f"CMake target {code(name)}", reason, False, _ONLY_THIS)
    paths = rename.text_paths
    if missing := sorted(set(paths) - rename.change.head.read(paths).keys()):
        others = f" and {len(missing) - 1} more scripts and documents" if len(missing) > 1 else ""
        yield Unchecked(missing[0] + others, "not available, so not searched for the old names", False, _ONLY_THIS)
