"""Imports against the exports of the real providers, at the oldest and newest versions that are allowed."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from checks.index.model import IndexedWheel, IndexFailure, PackageIndex
from checks.model import Progress, Unchecked, code
from checks.platform import System
from checks.wheel.batch import read_wheels
from checks.wheel.binary import Binary, Format, Kind
from checks.wheel.load.installation import Installation
from checks.wheel.mangling import family
from checks.wheel.providers.resolution import Provider, ProviderKind

_CHECKS = frozenset({"dependency"})
_PROVIDERS_KEPT = 8
_PYTHON_API = ("Py", "_Py")
# Every library instantiates some of these for itself, so they say nothing about who should provide a symbol.
_COMMON_FAMILIES = frozenset({"", "std", "__gnu_cxx", "__cxxabiv1", "__cxa", "_Unwind"})
# On glibc these give each of their symbols a version, so none without a version can be theirs.
_VERSIONED = ("libc.", "libm.", "libdl.", "librt.", "libpthread.", "libutil.", "libstdc++.", "libgcc_s.", "ld-", "ld64")


class MissingSymbols(Struct, frozen=True):
    """The symbols that one version of a provider does not export to one binary."""

    binary: Binary
    package: str
    version: str
    # "oldest", "newest" or "only".
    end: str
    symbols: tuple[str, ...]


class Comparison(Struct):
    missing: list[MissingSymbols] = []
    unchecked: list[Unchecked] = []
    # As `torch 2.3.0`.
    compared: list[str] = []


class ProviderSymbols:
    """One for a whole run, so that head and base share what was downloaded and read."""

    def __init__(self, index: PackageIndex, progress: Progress) -> None:
        self._index, self._progress = index, progress
        self._binaries = lru_cache(maxsize=_PROVIDERS_KEPT)(self._read_binaries)

    def compare(self, installation: Installation, providers: Sequence[Provider]) -> Comparison:
        comparison = Comparison()
        users: defaultdict[str, list[Provider]] = defaultdict(list)
        for provider in providers:
            is_provided = provider.kind in (ProviderKind.REQUIREMENT, ProviderKind.TRANSITIVE, ProviderKind.UNDECLARED)
            if is_provided and provider.miss.asker.kind is not Kind.EXECUTABLE:
                users[provider.packages[-1]].append(provider)
        for package, uses in users.items():
            try:
                self._compare_package(installation, package, uses, providers, comparison)
            except IndexFailure as failure:
                comparison.unchecked.append(Unchecked(f"the symbols of {package}", str(failure), checks=_CHECKS))
        return comparison

    def _compare_package(
        self,
        installation: Installation,
        package: str,
        uses: list[Provider],
        providers: Sequence[Provider],
        comparison: Comparison,
    ) -> None:
        def skip(what: str, reason: str) -> None:
            comparison.unchecked.append(Unchecked(f"the symbols of {what}", reason, blocking=False, checks=_CHECKS))

        requirement = installation.requirements.get(package)
        if requirement is None:
            return skip(package, "the wheel does not require it by name, so there are no versions to compare with")
        wheels = self._index.wheels(requirement, installation.environment)
        if not wheels:
            wanted = code(f"{package}{requirement.specifier}")
            return skip(package, f"the index has no wheel of {wanted} for {installation.environment.label}")
        ends = {"only": wheels[0]} if len(wheels) == 1 else {"oldest": wheels[0], "newest": wheels[-1]}
        for end, wheel in ends.items():
            label = f"{package} {wheel.version}"
            provided = [one for one in self._binaries(wheel) if one.architecture == installation.platform.architecture]
            absent = {use.miss.name.lower() for use in uses} - {binary.name.lower() for binary in provided}
            if absent:
                skip(label, f"{wheel.filename} has no {code(min(absent))}; it may be another build than was linked")
            askers = _askers(uses, absent)
            for binary, symbols in _unmet(installation, askers, provided, providers):
                comparison.missing.append(MissingSymbols(binary, package, str(wheel.version), end, symbols))
            comparison.compared += [label] if askers else []
        return None

    def _read_binaries(self, wheel: IndexedWheel) -> tuple[Binary, ...]:
        batch = read_wheels(self._index.download(wheel), name=wheel.filename, progress=self._progress)
        for problem in batch.unchecked:
            raise IndexFailure(f"{problem.what} cannot be read: {problem.reason}")
        return tuple(binary for read in batch.wheels for binary in read.binaries)


def _askers(uses: list[Provider], absent: set[str]) -> list[tuple[Binary, set[str]]]:
    """Each binary with the provider's libraries that it needs, unless one of them is absent."""
    found: dict[str, tuple[Binary, set[str]]] = {}
    for use in uses:
        found.setdefault(use.miss.asker.path, (use.miss.asker, set()))[1].add(use.miss.name.lower())
    return [(binary, names) for binary, names in found.values() if not names & absent]


def _unmet(
    installation: Installation,
    askers: list[tuple[Binary, set[str]]],
    provided: list[Binary],
    providers: Sequence[Provider],
) -> Iterator[tuple[Binary, tuple[str, ...]]]:
    wanted = {binary.path: _imports(binary, names) for binary, names in askers}
    unmet = {symbol for bound, unbound in wanted.values() for symbol in (*bound, *unbound)}
    for binary in (*provided, *installation.distinct):
        unmet.difference_update(binary.exports, binary.weak_exports)
    if not unmet:
        return
    linked = {name for _, names in askers for name in names}
    families = {family(symbol) for one in provided if one.name.lower() in linked for symbol in one.exports}
    is_closed = _has_no_other_source(installation, linked, providers)
    for binary, _ in askers:
        bound, unbound = wanted[binary.path]
        theirs = {one for one in unbound & unmet if is_closed or family(one) in families - _COMMON_FAMILIES}
        if missing := (bound & unmet) | theirs:
            yield binary, tuple(sorted(missing))


def _imports(binary: Binary, libraries: set[str]) -> tuple[set[str], set[str]]:
    """The symbols that the file asks of these libraries, and those that it asks of no library in particular."""
    bound: set[str] = set()
    unbound: set[str] = set()
    for group in binary.imports:
        if posixpath.basename(group.library).lower() in libraries:
            bound.update(group.symbols)
        elif not group.library and binary.format is not Format.PE:
            unbound.update(symbol for symbol in group.symbols if not symbol.startswith(_PYTHON_API))
    return bound, unbound


def _has_no_other_source(installation: Installation, linked: set[str], providers: Iterable[Provider]) -> bool:
    """Whether a symbol without a version can come from nowhere but the wheel, Python and this provider."""
    if installation.platform.system is not System.GLIBC or any(
        one.miss.name.lower() not in linked for one in providers
    ):
        return False
    links = installation.linkage.links
    return all(
        need.name.startswith(_VERSIONED) or need.name.lower() in linked or need.name in links.get(binary.path, ())
        for binary in installation.binaries
        for need in binary.needed
    )
