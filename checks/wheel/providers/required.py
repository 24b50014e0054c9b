"""The file lists of a wheel's direct requirements, from a package index."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from math import inf

from msgspec import Struct
from packaging.requirements import Requirement
from packaging.version import Version

from checks.index.model import Environment, IndexedWheel, IndexFailure, NoRanges, PackageIndex
from checks.model import Progress, Unchecked
from checks.wheel.filenames import looks_like_library, stable_name
from checks.wheel.load.installation import Installation
from checks.wheel.load.loader import Miss

_PARALLEL_REQUESTS = 8
_LISTINGS_KEPT = 128
# Where an index serves no ranges, a standard scan downloads no larger wheel for its file list.
_DOWNLOAD_AT_MOST = 20 * 10**6


class Listing(Struct, frozen=True):
    wheel: IndexedWheel
    files: tuple[str, ...]
    # The file names of its libraries, by their name without version or hash.
    libraries: dict[str, list[str]]


class Unlisted(Struct, frozen=True):
    reason: str
    # Whether the index failed, rather than had no such wheel or offered it only at too great a cost.
    is_failure: bool = False


class ReplacedLibrary(Struct, frozen=True):
    miss: Miss
    package: str
    # The release that a plain install takes, and what it ships instead.
    newest: Version
    successor: str
    # The first release without the library.
    dropped_in: Version


class RequiredWheels:
    """One for a whole run, since the wheels of a build mostly have the same requirements."""

    def __init__(self, index: PackageIndex, progress: Progress, *, deep: bool) -> None:
        self._index, self._progress = index, progress
        self._download_at_most = inf if deep else _DOWNLOAD_AT_MOST
        self._listing = lru_cache(maxsize=_LISTINGS_KEPT)(self._read_listing)

    def newest(
        self, requirements: Mapping[str, Requirement], environment: Environment
    ) -> dict[str, Listing | Unlisted]:
        """By package, the newest wheel that its requirement allows."""
        found: dict[str, Listing | Unlisted] = {}
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            answers = pool.map(lambda requirement: self._newest(requirement, environment), requirements.values())
            for package, answer in zip(requirements, answers, strict=True):
                self._progress("Reading the file lists of requirements", len(found), len(requirements))
                found[package] = answer
        return found

    def checksums(self, listing: Listing) -> Mapping[str, int] | Unlisted:
        try:
            return self._index.checksums(listing.wheel)
        except IndexFailure as failure:
            return _unlisted(failure)

    def replaced(
        self, installation: Installation, misses: Sequence[Miss]
    ) -> tuple[list[ReplacedLibrary], list[Unchecked]]:
        replaced, unchecked = [], []
        for package, listing in self.newest(installation.requirements, installation.environment).items():
            if isinstance(listing, Unlisted):
                continue
            try:
                for miss in misses:
                    successors = listing.libraries.get(stable_name(miss.name), ())
                    if successors and (dropped_in := self._dropped_in(miss.name, package, installation)):
                        successor = min(successors, key=lambda name: abs(len(name) - len(miss.name)))
                        replaced.append(ReplacedLibrary(miss, package, listing.wheel.version, successor, dropped_in))
            except IndexFailure as failure:
                # The library is reported as unprovided all the same, so only the advice is lost.
                what = f"the older releases of {package}"
                unchecked.append(Unchecked(what, str(failure), blocking=False, checks=frozenset({"dependency"})))
        return replaced, unchecked

    def _dropped_in(self, library: str, package: str, installation: Installation) -> Version | None:
        """By bisection, since a library's version rises with its package's. None if no allowed release has it."""

        def shipped(wheel: IndexedWheel) -> Sequence[str]:
            return self._listing(wheel).libraries.get(stable_name(library), ())

        def is_later(wheel: IndexedWheel) -> bool:
            return library not in shipped(wheel) and _version(shipped(wheel)) > _version([library])

        wheels = self._index.wheels(installation.requirements[package], installation.environment)
        first = bisect_left(wheels, True, key=is_later)
        return wheels[first].version if 0 < first < len(wheels) and library in shipped(wheels[first - 1]) else None

    def _newest(self, requirement: Requirement, environment: Environment) -> Listing | Unlisted:
        try:
            if wheels := self._index.wheels(requirement, environment):
                return self._listing(wheels[-1])
        except IndexFailure as failure:
            return _unlisted(failure)
        return Unlisted("the package index has no wheel that fits")

    def _read_listing(self, wheel: IndexedWheel) -> Listing:
        files = self._index.contents(wheel, download_at_most=self._download_at_most).files
        libraries: dict[str, list[str]] = {}
        for path in filter(looks_like_library, files):
            libraries.setdefault(stable_name(path), []).append(posixpath.basename(path))
        return Listing(wheel, files, libraries)


def _unlisted(failure: IndexFailure) -> Unlisted:
    if isinstance(failure, NoRanges):
        return Unlisted("the package index serves no ranges, and only a deep scan downloads large wheels")
    return Unlisted(str(failure), is_failure=True)


def _version(names: Iterable[str]) -> list[int]:
    return max(([int(number) for number in re.findall(r"\d{1,9}", name)] for name in names), default=[])
