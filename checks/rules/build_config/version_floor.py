"""`version-floor`: a file that a project reaches asks for a newer CMake than the project does."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from checks.model import Finding, Place, Severity, code
from checks.source.cmake.graph import Call, Project, Role
from checks.source.cmake.queries.assumptions import assumptions
from checks.source.cmake.syntax.lexer import Branch
from checks.source.revision import Revision

Version = tuple[int, ...]

_NUMBER = r"\d{1,9}(?:\.\d{1,9}){1,3}"
_VERSION_TEST = re.compile(
    rf'(NOT )?"?(?:\$\{{)?CMAKE_VERSION}}?"? VERSION_(LESS|GREATER)(?:_EQUAL)? "?(?P<version>{_NUMBER})"?'
)
_ANY_VERSION_TEST = re.compile(r"\bCMAKE_(?:MAJOR_|MINOR_)?VERSION\b")
# How a directory asks whether it is being built on its own.
_TOP_LEVEL_TEST = re.compile(
    r"IS_TOP_LEVEL|CMAKE_SOURCE_DIR.* STREQUAL | STREQUAL .*CMAKE_SOURCE_DIR|PROJECT_NAME|MINIMUM_REQUIRED_VERSION"
)


def check(revision: Revision) -> Iterator[Finding]:
    found = list(_find(revision))
    # A floor that the change raises further shuts out more users, so the old one does not excuse it.
    at_head = _find(revision.other) if found and not revision.is_head else ()
    highest = {finding.identity: asked for asked, finding in sorted(at_head, key=lambda pair: pair[0])}
    yield from (finding for asked, finding in found if asked >= highest.get(finding.identity, ()))


def _find(revision: Revision) -> Iterator[tuple[Version, Finding]]:
    by_project: defaultdict[Project, list[Call]] = defaultdict(list)
    for call in revision.graph.calls_of("cmake_minimum_required"):
        if call.project.role is Role.PROJECT and _asked(call):
            by_project[call.project].append(call)
    for project, calls in by_project.items():
        own = [call for call in calls if call.path == project.root]
        for call in calls:
            if own and call.path != project.root:
                floor = _floor_for(call, own)
                if _asked(call) > _asked(floor) and not _guarded(call):
                    yield _asked(call), _finding(revision, call, floor)


def _asked(call: Call) -> Version:
    """The lowest version that the call may ask for; empty if it cannot be computed."""
    word = call.after("VERSION")
    numbers = [re.match(_NUMBER, option.text) for option in word.options] if word else []
    return min((_parse(number[0]) if number else () for number in numbers), default=())


def _parse(text: str) -> Version:
    return (*map(int, text.split(".")), 0, 0)[:4]


def _floor_for(call: Call, own: Sequence[Call]) -> Call:
    """The root's call that says the most about configurations that reach this one."""
    assumed = assumptions(call.context.branches)
    certain = [floor for floor in own if assumptions(floor.context.branches) <= assumed]
    return max(certain, key=_asked) if certain else min(own, key=_asked)


def _guarded(call: Call) -> bool:
    if any(_TOP_LEVEL_TEST.search(" ".join((one.condition, *one.earlier))) for one in call.command.branches):
        return True
    literals = {*assumptions(call.context.branches)}
    for step in (*call.context.trail, call.command):
        for command in step.script.commands:
            if command.name == "return" and command.start < step.start and len(command.branches) == 1:
                literals |= assumptions([_not_taken(command.branches[0])])
    return any(_ensures(literal, _asked(call)) for literal in literals if _ANY_VERSION_TEST.search(literal))


def _not_taken(branch: Branch) -> Branch:
    return branch._replace(condition="", earlier=(branch.condition,))


def _ensures(literal: str, version: Version) -> bool:
    """A test of CMake's version that we cannot read gets the benefit of the doubt."""
    test = _VERSION_TEST.fullmatch(literal)
    if test is None:
        return True
    is_lower_bound = (test[2] == "GREATER") != bool(test[1])
    return is_lower_bound and _parse(test["version"]) >= version


def _shown(version: Version) -> str:
    return ".".join(map(str, version[: 3 if version[2] else 2]))


def _finding(revision: Revision, call: Call, floor: Call) -> Finding:
    asked, promised = _shown(_asked(call)), _shown(_asked(floor))
    return Finding(
        rule="version-floor",
        # A project inside another, such as an example, promises less to fewer people.
        severity=Severity.ERROR if call.project.parent is None else Severity.WARNING,
        subject=f"CMake {asked}",
        summary=f"CMake {asked} is required where the project promises that {promised} will do",
        message=(
            f"This file asks for CMake {asked} and {code(floor.path)} for {promised}, "
            "so a version between the two fails to configure as soon as it gets here."
        ),
        fix=f"Lower it to {promised} if it needs nothing newer, or raise the project's minimum to {asked}.",
        identity=(revision.stable_path(call.path),),
        path=call.path,
        line=call.line,
        related=(Place(f"asks for {promised}", floor.path, floor.line),),
    )
