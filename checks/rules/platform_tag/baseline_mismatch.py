"""`baseline-mismatch`: wheels are compiled against a newer C library than the repair step's tag allows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from checks.model import Finding, Place, Report, Severity, code
from checks.source.change import Side
from checks.source.recipes.files import is_action, is_recipe, is_shell_script, is_workflow, wheel_likeness
from checks.source.revision import Revision, Sides, judge

if TYPE_CHECKING:
    from checks.source.recipes.baselines import Libc
    from checks.source.recipes.reader import Reader
    from checks.source.recipes.shell import Builder

_CHECK = "platform-tag"
# Changed files that are looked into, and unchanged ones that are read beside them once one is about wheels.
_MAX_CHANGED = 20
_MAX_CONTEXT = 16
# With the scripts and actions that those call.
_MAX_READS = 60
_MAX_DEEP_READS = 2000
_SPEAKS_OF_WHEELS = re.compile(rb"manylinux|musllinux|auditwheel|cibuildwheel|CIBW_", re.IGNORECASE)


def baseline_mismatch(sides: Sides) -> Report | None:
    change, head, base = sides
    touched = _likeliest(filter(is_recipe, change.changed | change.deleted))
    if not change.deep:
        touched = [path for rank, path in enumerate(touched) if rank < _MAX_CHANGED or wheel_likeness(path) == 2]
        if not any(_is_about_wheels(side, touched) for side in (change.head, change.base)):
            return None
    # Few changes get here, and these bring in the parsers.
    from checks.source.recipes.reader import Reader

    unchanged = filter(is_recipe, change.head.files.keys() - change.changed)
    context = _likeliest(path for path in unchanged if wheel_likeness(path) or not is_shell_script(path))
    paths = [*touched, *(context if change.deep else context[:_MAX_CONTEXT])]
    now, before = (Reader(side, _MAX_DEEP_READS if change.deep else _MAX_READS) for side in (change.head, change.base))
    at_head, at_base = list(_find(head, now, paths)), list(_find(base, before, paths))
    head_gaps, base_gaps = now.problems.keys(), before.problems.keys()
    report = judge(change, at_head, at_base, head_whole=head_gaps <= base_gaps, base_whole=base_gaps <= head_gaps)
    return replace(report, unchecked=now.unchecked(change.changed, _CHECK))


def _likeliest(paths: Iterable[str]) -> list[str]:
    """Scripts and actions are many, and those that matter are found through their callers too."""
    return sorted(paths, key=lambda path: ((is_shell_script(path) or is_action(path)) - wheel_likeness(path), path))


def _is_about_wheels(side: Side, paths: Sequence[str]) -> bool:
    contents = side.read(paths)
    return any(
        path not in contents
        or _SPEAKS_OF_WHEELS.search(contents[path])
        or (wheel_likeness(path) == 2 and not path.endswith(".toml"))
        or (is_workflow(path) and wheel_likeness(path) and b"wheel" in contents[path])
        for path in paths
        if path in side.files
    )


def _find(revision: Revision, reader: "Reader", paths: Sequence[str]) -> Iterator[Finding]:
    from checks.source.recipes.repairs import find_repairs

    seen = set()
    for tag, builder in find_repairs(reader, [path for path in paths if path in reader.files]):
        image = builder.image
        key = (tag, tag.name.path, builder, image and (image.name.path, image.name.line))
        if image and image.comparable(tag) and image.minor > tag.minor and key not in seen:
            seen.add(key)
            yield _finding(revision, reader, tag, image, builder)


def _finding(revision: Revision, reader: "Reader", tag: "Libc", image: "Libc", builder: "Builder") -> Finding:
    architecture = tag.architecture or image.architecture
    asked = f"{tag.policy}_{architecture}" if architecture else tag.policy
    places = [
        Place(label, one.name.path, reader.line_of(one.name, one.name, one.sign))
        for label, one in ((f"the {builder.noun}", image), (f"asks for {code(asked)}", tag))
        if one.name.path
    ]
    # The line that the pull request wrote is the one that its author can act on.
    places.sort(key=lambda place: place.line not in revision.change.added_lines(place.path))
    name = image.sign if "$" in image.name else image.name.partition("@")[0]
    return Finding(
        rule="baseline-mismatch",
        severity=Severity.ERROR if builder.certain else Severity.WARNING,
        subject=asked,
        summary=f"Wheels for {code(asked)} are built against {image.library}",
        message=(
            f"The {builder.noun}, {code(name)}, has {image.library}, and {code('auditwheel repair')} is asked for "
            f"{code(asked)}, which allows {tag.library}. The repair fails as soon as a binary uses a newer symbol."
        ),
        fix=f"Build in a {code(tag.policy)} image, or ask for {code(image.policy)} and give up older systems.",
        identity=(revision.stable_path(tag.name.path), asked),
        path=places[0].path,
        line=places[0].line,
        related=tuple(places[1:]),
    )
