"""Checks a change to a source tree: every source rule, and what could not be read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from checks.catalog import SOURCE_CHECKS
from checks.config import Config
from checks.model import Finding, Progress, Report, Status, Unchecked, merge, no_progress
from checks.rules.rule_list import check_build_rules
from checks.rules.target_rename.check import check_target_rename
from checks.source.change import Change, Side
from checks.source.cmake.projects import ParseCache
from checks.tree import SourceTree

if TYPE_CHECKING:
    from checks.index.model import PackageIndex

_TASK = "Checking the source"


def check_source(
    base: SourceTree,
    head: SourceTree,
    config: Config,
    *,
    tip: SourceTree | None = None,
    deep: bool = False,
    index: "PackageIndex | None" = None,
    progress: Progress = no_progress,
    parsed: ParseCache | None = None,
) -> Report:
    """The triaged findings of the change from `base`, the merge base, to `head`.

    `tip` is the base branch's tip if it has moved on. `parsed` lets a run over many changes parse each file once.
    """
    head_side = Side(head, {}, {} if parsed is None else parsed)
    change = Change(head_side.beside(base), head_side, config, deep=deep, index=index, progress=progress)
    with _collector_paused():
        progress(_TASK, 0, 2)
        renames = check_target_rename(change, change.base.beside(tip) if tip else None)
        progress(_TASK, 1, 2)
        report = merge([renames, check_build_rules(change)])
        progress(_TASK, 2, 2)
        if change.cmake_changed or deep:
            findings = tuple(_without_false_triage(report.findings, change))
            report = replace(report, findings=findings, unchecked=(*_gaps(change), *report.unchecked))
    return replace(report, cmake_files=len(head_side.cmake_files))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Evaluation makes many objects and keeps nearly all, so looking for garbage among them only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _gaps(change: Change) -> Iterator[Unchecked]:
    at_head = change.head.graph.gaps
    for gap in at_head:
        yield Unchecked(gap.path, gap.reason, gap.general or gap.path in change.changed, SOURCE_CHECKS)
    listed = {change.base_path(gap.path) for gap in at_head}
    for gap in change.base.graph.gaps:
        if gap.path not in listed:
            yield Unchecked(gap.path, f"at the base, {gap.reason}", False, SOURCE_CHECKS)


def _without_false_triage(findings: tuple[Finding, ...], change: Change) -> Iterator[Finding]:
    """A fault is not fixed because the head's file is unreadable, nor new because the base's file is missing."""
    unread_at_head = {gap.path for gap in change.head.graph.gaps}
    missing_at_base = {gap.path for gap in change.base.graph.gaps} - change.base.graph.scripts.keys()
    for finding in findings:
        unproven = finding.check != "target-rename" and change.base_path(finding.path or "") in missing_at_base
        if finding.status is Status.NEW and unproven:
            yield replace(finding, status=Status.UNCLASSIFIED)
        elif finding.status is not Status.FIXED or finding.path not in unread_at_head:
            yield finding
