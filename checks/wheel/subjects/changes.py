"""How a wheel differs from its baseline in size, libraries and requirements."""

import posixpath
from collections.abc import Mapping

from checks.model import WheelChange
from checks.wheel.binary import Kind
from checks.wheel.facts import Wheel
from checks.wheel.filenames import stable_path

# Two builds of the same source differ by a few bytes.
_NOISE = 0.001


def describe_change(head: Wheel, base: Wheel) -> WheelChange | None:
    """None if there is nothing to say, or if the base's libraries are not all known."""
    libraries = _libraries(head), _libraries(base)
    needed = _needed(head), _needed(base)
    requirements = _requirements(head), _requirements(base)
    is_same = all(ours.keys() == theirs.keys() for ours, theirs in (libraries, needed, requirements))
    if base.damaged or (is_same and abs(head.size - base.size) <= _NOISE * base.size):
        return None
    return WheelChange(
        wheel=head.filename,
        base_wheel=base.filename,
        size=head.size,
        base_size=base.size,
        libraries_added=_only_in(*libraries),
        libraries_removed=_only_in(*reversed(libraries)),
        needed_added=_only_in(*needed),
        needed_removed=_only_in(*reversed(needed)),
        requirements_added=_only_in(*requirements),
        requirements_removed=_only_in(*reversed(requirements)),
    )


def _only_in(ours: Mapping[str, str], theirs: Mapping[str, str]) -> tuple[str, ...]:
    # Requirements behind an extra matter least, and a report shows only the first few.
    shown = (text for key, text in ours.items() if key not in theirs)
    return tuple(sorted(shown, key=lambda text: ("extra ==" in text, text)))


def _libraries(wheel: Wheel) -> dict[str, str]:
    return {stable_path(binary.path): binary.path for binary in wheel.binaries if binary.kind is not Kind.EXECUTABLE}


def _needed(wheel: Wheel) -> dict[str, str]:
    """The libraries that it needs from outside."""
    shipped = {binary.name.lower() for binary in wheel.binaries}
    names = {posixpath.basename(need.name) for binary in wheel.binaries for need in binary.needed}
    return {name.lower(): name for name in sorted(names) if name.lower() not in shipped}


def _requirements(wheel: Wheel) -> dict[str, str]:
    return {line.translate(str.maketrans("'", '"', " ()")).lower(): line for line in wheel.requires}
