"""Which required package ships a library, by the file lists on a package index."""

import posixpath
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from msgspec import Struct
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from checks.index.model import Contents, Environment, IndexedWheel, IndexFailure, PackageIndex
from checks.model import Progress

_PARALLEL_REQUESTS = 8
_PACKAGES_AT_MOST = 400


class Lookup(Struct):
    # For each name that was found, the packages from a direct requirement to the one that ships it.
    chains: dict[str, tuple[str, ...]] = {}
    # The direct requirements whose files were seen.
    listed: set[str] = set()
    # Why the names that were not found may yet be provided.
    failure: str = ""


class _Listing(Struct, frozen=True):
    files: frozenset[str]
    requires: tuple[Requirement, ...]


class FileLists:
    """One for a whole run, since the wheels of a build mostly have the same requirements."""

    def __init__(self, index: PackageIndex, progress: Progress) -> None:
        self._index, self._progress = index, progress
        self._listing = lru_cache(maxsize=_PACKAGES_AT_MOST)(self._read_listing)

    def find(self, names: Collection[str], requirements: Iterable[Requirement], environment: Environment) -> Lookup:
        """Breadth first, through the newest allowed wheel of each package, until every name is found."""
        lookup = Lookup()
        level: list[tuple[tuple[str, ...], Requirement]] = [((), requirement) for requirement in requirements]
        seen = {_key(requirement) for _, requirement in level}
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            while level and len(lookup.chains) < len(names):
                if len(seen) > _PACKAGES_AT_MOST:
                    lookup.failure = f"an install takes more than {_PACKAGES_AT_MOST} packages"
                    break
                answers = pool.map(lambda entry: self._ask(entry[1], environment, is_direct=not entry[0]), level)
                following = []
                for done, ((parents, requirement), answer) in enumerate(zip(level, answers, strict=True)):
                    self._progress("Reading the file lists of requirements", done, len(level))
                    chain = (*parents, canonicalize_name(requirement.name))
                    if isinstance(answer, IndexFailure):
                        lookup.failure = lookup.failure or str(answer)
                    elif answer:
                        lookup.listed.update(() if parents else chain)
                        for name in names:
                            if (name.lower() if environment.system == "windows" else name) in answer.files:
                                lookup.chains.setdefault(name, chain)
                        for child in answer.requires:
                            if _key(child) not in seen and environment.applies(child, requirement.extras):
                                seen.add(_key(child))
                                following.append((chain, child))
                level = following
        return lookup

    def _ask(
        self, requirement: Requirement, environment: Environment, *, is_direct: bool
    ) -> _Listing | IndexFailure | None:
        try:
            wheels = self._index.wheels(requirement, environment)
            return self._listing(wheels[-1], is_direct) if wheels else None
        except IndexFailure as failure:
            return failure

    def _read_listing(self, wheel: IndexedWheel, is_direct: bool) -> _Listing:
        # Most of an install's packages are pure Python, and their metadata is cheaper than their file list.
        is_skipped = not is_direct and wheel.filename.endswith("-any.whl")
        contents = Contents((), self._index.requires(wheel)) if is_skipped else self._index.contents(wheel)
        names = {posixpath.basename(path) for path in contents.files if not path.endswith((".py", ".pyi", ".h"))}
        return _Listing(frozenset(names | set(map(str.lower, names))), contents.requires)


def _key(requirement: Requirement) -> tuple[str, frozenset[str]]:
    return canonicalize_name(requirement.name), frozenset(requirement.extras)
