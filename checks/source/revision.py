"""Running a rule on both sides of a change, and keeping what the pull request should hear of."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from checks.model import Finding, Report, Severity, Status, Unchecked
from checks.source.change import Change, Side
from checks.source.cmake.graph import Call, Graph, Target
from checks.source.cmake.values import assigned_values
from checks.source.cmake.words import Word
from checks.source.links import is_for_users
from checks.triage import triage


class Revision:
    """One side of a change. Identities use the base's names, so that they survive a move or a rename."""

    def __init__(self, change: Change, side: Side) -> None:
        self.change = change
        self.side = side
        self.config = change.config
        self._old_names: dict[str, str] = {}

    @property
    def graph(self) -> Graph:
        return self.side.graph

    @cached_property
    def products(self) -> list[Target]:
        """The targets that are neither imported nor tests, examples or benchmarks."""
        return list(filter(is_for_users, self.graph.all_targets()))

    def settings(self, *variables: str) -> Iterator[tuple[Call, Sequence[Word]]]:
        """Each call that sets or extends one of these variables, and the values that it gives."""
        return ((call, assigned_values(call)) for name in variables for call in self._assignments.get(name, ()))

    @cached_property
    def _assignments(self) -> dict[str, list[Call]]:
        found = defaultdict(list)
        for call in self.graph.calls_of("set", "option"):
            found[call.args[0].text].append(call)
        for call in self.graph.calls_of("list", "string"):
            if len(call.args) > 2 and call.args[0].text in ("APPEND", "PREPEND"):
                found[call.args[1].text].append(call)
        return found

    def stable_path(self, path: str) -> str:
        return path if path in self.change.base.files else self.change.base_path(path)

    def stable_name(self, target: Target) -> str:
        if target.name in self.change.base.graph.targets:
            return target.name
        if target.name not in self._old_names:
            self._old_names[target.name] = self._old_name(target)
        return self._old_names[target.name]

    def _old_name(self, target: Target) -> str:
        """The vanished target that shares most of its sources. Each is claimed once, as variants share theirs."""
        sources = {word.text for word in target.sources}
        best, name = 0.0, target.name
        for old in self.change.base.graph.all_targets():
            # A shim may keep the old name.
            is_gone = not any(same.sources for same in self.graph.targets.get(old.name, ()))
            if is_gone and old.name not in self._old_names.values():
                old_sources = {word.text for word in old.sources}
                likeness = len(sources & old_sources) / (len(sources | old_sources) or 1)
                if likeness >= 0.5 and likeness > best:
                    best, name = likeness, old.name
        return name


class Sides(NamedTuple):
    """What every rule is given. All get the same one, so that they share what a revision has worked out."""

    change: Change
    head: Revision
    base: Revision

    @property
    def concern_cmake(self) -> bool:
        return self.change.cmake_changed or (self.change.deep and bool(self.change.head.cmake_files))


def compare_graphs(sides: Sides, find: Callable[[Revision], Iterable[Finding]]) -> Report | None:
    """Run a rule that reads CMake code alone."""
    change, head, base = sides
    return judge_graphs(change, find(head), find(base)) if sides.concern_cmake else None


def judge_graphs(change: Change, head: Iterable[Finding], base: Iterable[Finding]) -> Report:
    head_gaps, base_gaps = ({gap.path for gap in side.graph.gaps} for side in (change.head, change.base))
    return judge(change, head, base, head_whole=head_gaps <= base_gaps, base_whole=base_gaps <= head_gaps)


def judge(
    change: Change, head: Iterable[Finding], base: Iterable[Finding], *, head_whole: bool, base_whole: bool
) -> Report:
    """Triage. An inherited guess is for deep scans only, and a side that was not read whole proves no absence."""
    findings = []
    for finding in triage(_distinct(head), _distinct(base)):
        if finding.status is Status.NEW and not base_whole:
            findings.append(replace(finding, status=Status.UNCLASSIFIED))
        elif finding.status is Status.FIXED:
            findings += [finding] if head_whole else []
        elif finding.status is Status.NEW or finding.severity is Severity.ERROR or change.deep:
            findings.append(finding)
    return Report(findings=tuple(findings))


def read_whole(side: Side, paths: Collection[str]) -> bool:
    return len(side.read(paths)) == sum(path in side.files for path in set(paths))


def unreadable(change: Change, paths: Collection[str], check: str) -> tuple[Unchecked, ...]:
    """Those of the head's files that could not be had."""
    missing = sorted((change.head.files.keys() & paths) - change.head.read(paths).keys())
    reason = "its content could not be read"
    return tuple(Unchecked(path, reason, path in change.changed, frozenset({check})) for path in missing)


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """One for each line and subject, the gravest: a line may be evaluated many times."""
    kept: dict[tuple[str | None, int | None, str], Finding] = {}
    for finding in findings:
        key = (finding.path, finding.line, finding.subject)
        if key not in kept or (finding.severity is Severity.ERROR and kept[key].severity is not Severity.ERROR):
            kept[key] = finding
    return list(kept.values())
