"""Which versions a requirement admits, including those that are yet to be released."""

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

Parts = tuple[int, ...]
FUTURE = 999_999_999


def admits(requirement: Requirement, parts: Parts) -> bool:
    return requirement.specifier.contains(".".join(map(str, parts)), prereleases=True)


def is_open(requirement: Requirement, series: int) -> bool:
    """Whether that part of the version may rise without end. For a `series` of 2, `>=2,<3` is open."""
    return any(admits(requirement, (*parts[: series - 1], FUTURE)) for parts in ((0, 0, 0), *_named(requirement)))


def lower_bound(requirement: Requirement) -> Parts | None:
    return next((parts for parts in _named(requirement) if admits(requirement, parts)), None)


def _named(requirement: Requirement) -> list[Parts]:
    """The versions that it spells out, in three parts or more."""
    named = []
    for clause in requirement.specifier:
        try:
            named.append((*Version(clause.version.removesuffix(".*")).release, 0, 0))
        except InvalidVersion:
            continue
    return sorted(named)
