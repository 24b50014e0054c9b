"""Follows a revision's requirements files on each Python and platform that it builds for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from checks.index.model import Environment, PackageIndex
from checks.index.walk import MissingWheel, Walk, missing_wheels
from checks.model import Progress, Unchecked
from checks.source.diff import Diff
from checks.source.recipes.files import is_requirements
from checks.source.recipes.matrix import Matrix, Targets, find_matrix
from checks.source.recipes.reader import Reader
from checks.source.recipes.requirements import Install, read_install
from checks.source.snapshot import Snapshot

_CHECK = "dependency"
_MAX_READS = 2000
# One walk is one file on one Python and platform.
MAX_WALKS = 1000
# Such tools run on one machine, not across the matrix.
_TOOLING = re.compile(r"(?:^|[/_.-])(?:docs?|lint\w*|style|format\w*|typing|mypy|release|sphinx|rtd)[/_.-]")


class Missing(NamedTuple):
    wheel: MissingWheel
    # The requirement that leads to it.
    path: str
    line: int | None
    # Whether the file must install there, from this index alone.
    certain: bool


@dataclass
class Survey:
    missing: list[Missing] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    has_matrix: bool = False
    files: set[str] = field(default_factory=set)
    environments: set[Environment] = field(default_factory=set)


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


class Requirements:
    """One revision's requirements files."""

    def __init__(self, change: Diff, tree: Snapshot) -> None:
        self._touched = change.touched
        self._reader = Reader(tree, _MAX_READS)
        paths = (path for path in tree.files if is_requirements(path) or path == "pyproject.toml")
        self._paths = sorted(paths, key=lambda path: (path not in change.changed, path.count("/"), path))
        self.exist = any(read_install(self._reader, path).requirements for path in self._paths)

    @property
    def unchecked(self) -> tuple[Unchecked, ...]:
        return self._reader.unchecked(self._touched, _CHECK)

    def survey(self, walker: Walker, progress: Progress) -> Survey:
        matrix = find_matrix(self._reader)
        survey = Survey(has_matrix=bool(matrix.built))
        plans = {path: _targets_for(path, matrix) for path in self._paths}
        done, total = 0, min(sum(map(len, plans.values())), MAX_WALKS)
        for path, environments in plans.items():
            install = read_install(self._reader, path)
            if not (environments and install.requirements):
                continue
            if done + len(environments) > MAX_WALKS:
                reason = f"only {MAX_WALKS} installs are followed"
                survey.unchecked.append(Unchecked(path, reason, path in self._touched, frozenset({_CHECK})))
                continue
            survey.files.add(path)
            survey.environments.update(environments)
            survey.unchecked += (
                Unchecked(f"{line.path}: {line.strip()[:100]}", why, False, frozenset({_CHECK}))
                for line, why in install.skipped.items()
            )
            for environment, certain in environments.items():
                progress("Following requirements", done, total)
                done += 1
                walk = walker.walk(install, environment)
                survey.unchecked += walk.unchecked
                survey.missing += self._unintended(install, walk, certain=certain and not install.other_index)
        progress("Following requirements", total, total)
        survey.unchecked += self.unchecked
        return survey

    def _unintended(self, install: Install, walk: Walk, *, certain: bool) -> Iterator[Missing]:
        for wheel in walk.missing:
            if install.built_on_purpose.isdisjoint({wheel.package, ":all:"}):
                written = install.requirements[wheel.root]
                line = written.line or self._reader.line_of(written, written, wheel.root.name)
                yield Missing(wheel, written.path, line, certain)


def _targets_for(path: str, matrix: Matrix) -> Targets:
    """Files at the top speak for the whole project. Whether one in a folder must install everywhere is a guess."""
    at_top = "/" not in path.removeprefix("requirements/")
    built = {} if _TOOLING.search(path) else {target: sure and at_top for target, sure in matrix.built.items()}
    return dict(sorted([*built.items(), *matrix.installed.get(path, {}).items()]))
