"""`no-wheel-for-platform`, deep: requirements files against the Pythons and platforms that the project builds for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from checks.index.model import Environment, PackageIndex
from checks.index.walk import MissingWheel, Walk, missing_wheels
from checks.model import Finding, Report, Severity, Status, Unchecked
from checks.source.recipes.files import is_requirements
from checks.source.recipes.matrix import Matrix, Targets, find_matrix
from checks.source.recipes.reader import Reader
from checks.source.recipes.requirements import Install, read_install
from checks.source.revision import Revision, Sides, judge

_CHECK = "dependency"
_MAX_READS = 2000
# One walk is one file on one Python and platform.
MAX_WALKS = 1000
# Such tools run on one machine, not across the matrix.
_TOOLING = re.compile(r"(?:^|[/_.-])(?:docs?|lint\w*|style|format\w*|typing|mypy|release|sphinx|rtd)[/_.-]")
_WHAT = "wheels for requirements files"


@dataclass
class Survey:
    """What one side's requirements come to."""

    # One finding for each target, so that a fault on a further target is new.
    gaps: dict[Finding, MissingWheel] = field(default_factory=dict)
    unchecked: list[Unchecked] = field(default_factory=list)
    files: set[str] = field(default_factory=set)
    targets: set[Environment] = field(default_factory=set)

    @property
    def doubts(self) -> set[str]:
        return {item.what for item in self.unchecked if item.blocking}


class Walker:
    """Walks each install once, whichever side asks."""

    def __init__(self, index: PackageIndex) -> None:
        self._index = index
        self._walks: dict[object, Walk] = {}

    def walk(self, install: Install, target: Environment) -> Walk:
        key = (tuple(install.requirements), tuple(install.constraints), frozenset(install.prefer_binary), target)
        if key not in self._walks:
            self._walks[key] = missing_wheels(
                install.requirements,
                target,
                self._index,
                constraints=install.constraints,
                prefer_binary=install.prefer_binary,
            )
        return self._walks[key]


def no_wheel_for_platform(sides: Sides) -> Report | None:
    change, head, base = sides
    reader = Reader(change.head, _MAX_READS)
    if not any(read_install(reader, path).requirements for path in _requirement_files(head)):
        return Report(unchecked=reader.unchecked(change.changed, _CHECK)) if reader.problems else None
    if change.index is None:
        return Report(unchecked=(_skipped(_WHAT, "they need the package index, and this run is offline"),))
    walker = Walker(change.index)
    now, before = _survey(head, reader, walker), _survey(base, Reader(change.base, _MAX_READS), walker)
    report = judge(change, now.gaps, before.gaps, head_whole=not now.doubts, base_whole=before.doubts <= now.doubts)
    scope = f"{_count(len(now.files), 'requirements file')} on {_count(len(now.targets), 'build target')}"
    return Report(
        findings=tuple(_joined(report.findings, before.gaps | now.gaps)),
        unchecked=tuple(dict.fromkeys(now.unchecked)),
        deep=(f"wheels for {scope}",) if now.files else (),
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _skipped(what: str, reason: str, *, blocking: bool = False) -> Unchecked:
    return Unchecked(what, reason, blocking, frozenset({_CHECK}))


def _requirement_files(revision: Revision) -> list[str]:
    paths = (path for path in revision.side.files if is_requirements(path) or path == "pyproject.toml")
    return sorted(paths, key=lambda path: (path not in revision.change.changed, path.count("/"), path))


def _targets_for(path: str, matrix: Matrix) -> Targets:
    """Files at the top speak for the whole project. Whether one in a folder must install everywhere is a guess."""
    at_top = "/" not in path.removeprefix("requirements/")
    built = {} if _TOOLING.search(path) else {target: sure and at_top for target, sure in matrix.built.items()}
    return dict(sorted([*built.items(), *matrix.installed.get(path, {}).items()]))


def _survey(revision: Revision, reader: Reader, walker: Walker) -> Survey:
    survey, matrix = Survey(), find_matrix(reader)
    if not matrix.built:
        survey.unchecked.append(_skipped(_WHAT, "no workflow or cibuildwheel setting names a Python and a platform"))
    plans = {path: _targets_for(path, matrix) for path in _requirement_files(revision)}
    done, total = 0, min(sum(map(len, plans.values())), MAX_WALKS)
    for path, targets in plans.items():
        install = read_install(reader, path)
        if not (targets and install.requirements):
            continue
        if done + len(targets) > MAX_WALKS:
            reason = f"only {MAX_WALKS} installs are followed"
            survey.unchecked.append(_skipped(path, reason, blocking=path in revision.change.changed))
            continue
        survey.files.add(path)
        survey.targets.update(targets)
        survey.unchecked += (
            _skipped(f"{line.path}: {line.strip()[:100]}", why) for line, why in install.skipped.items()
        )
        for target, certain in targets.items():
            revision.change.progress("Following requirements", done, total)
            done += 1
            walk = walker.walk(install, target)
            survey.unchecked += walk.unchecked
            for gap in walk.missing:
                if gap.severity is not Severity.NOTE and install.built_on_purpose.isdisjoint({gap.package, ":all:"}):
                    survey.gaps[_finding(revision, reader, install, gap, certain=certain)] = gap
    revision.change.progress("Following requirements", total, total)
    survey.unchecked += reader.unchecked(revision.change.changed, _CHECK)
    return survey


def _finding(revision: Revision, reader: Reader, install: Install, gap: MissingWheel, *, certain: bool) -> Finding:
    written = install.requirements[gap.root]
    return Finding(
        rule="no-wheel-for-platform",
        severity=gap.severity if certain and not install.other_index else Severity.WARNING,
        subject=f"{gap.package} for {gap.environment.label}",
        summary=gap.summary,
        message=gap.message,
        fix=gap.fix,
        identity=(revision.stable_path(written.path), gap.package, gap.environment.label),
        path=written.path,
        line=written.line or reader.line_of(written, written, gap.root.name),
    )


def _joined(findings: Iterable[Finding], gaps: dict[Finding, MissingWheel]) -> Iterator[Finding]:
    """One finding for each line, package and status, which lists the targets."""
    groups: defaultdict[object, list[tuple[Finding, MissingWheel]]] = defaultdict(list)
    for finding in findings:
        gap = gaps[replace(finding, status=Status.UNCLASSIFIED)]
        groups[finding.path, finding.line, gap.package, finding.status].append((finding, gap))
    for group in groups.values():
        finding, gap = max(group, key=lambda pair: (pair[0].severity is Severity.ERROR, pair[1].environment))
        pythons: defaultdict[str, list[str]] = defaultdict(list)
        for target in sorted(one.environment for _, one in group):
            pythons[target.platform_label].append(target.python_label.removeprefix("Python "))
        platforms: defaultdict[str, list[str]] = defaultdict(list)
        for platform, versions in pythons.items():
            platforms[", ".join(versions)].append(platform)
        where = "; nor for ".join(f"Python {versions} on {', '.join(names)}" for versions, names in platforms.items())
        yield replace(finding, subject=gap.package, message=gap.describe(where))
