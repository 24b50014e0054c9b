"""`loose-abi-pin`: a requirement that admits releases which the wheel's binaries were not built for."""

import posixpath
import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from checks.knowledge import matches
from checks.model import Finding, Severity, code
from checks.wheel.binary import Binary, Kind
from checks.wheel.clash_knowledge import UnstablePackage, knowledge
from checks.wheel.filenames import without_hash
from checks.wheel.mangling import family
from checks.wheel.providers.known import TOOLKIT, is_in_table, nvidia_packages
from checks.wheel.providers.resolution import ProviderKind
from checks.wheel.subjects.inspection import Inspection

_SONAME_VERSION = re.compile(r"\.so\.(\d{1,9})|\.(\d{1,9})(?:\.\d+)*\.dylib$|64_(\d{1,2})(?:0_0)?\.dll$")
# Stands for a release that is yet to come.
_FUTURE = 999_999_999
_CPP = ("_Z", "?")


def check(inspection: Inspection) -> Iterator[Finding]:
    """One finding for each binary and requirement, from the strongest evidence."""
    if not inspection.installation.requirements:
        return
    found: dict[tuple[str | None, str], Finding] = {}
    for finding in (*_replaced(inspection), *_cpp_interfaces(inspection), *_versioned_names(inspection)):
        found.setdefault((finding.path, finding.subject), finding)
    yield from found.values()


def _replaced(inspection: Inspection) -> Iterator[Finding]:
    for one in inspection.replaced_libraries:
        if one.miss.asker.kind is not Kind.EXECUTABLE:
            is_certain = inspection.installation.is_essential([one.miss.asker.path])
            yield _finding(
                inspection,
                one.miss.asker,
                one.package,
                f"It needs {code(one.miss.name)}, but a plain install takes {one.package} {one.newest}, which has "
                f"{code(one.successor)} instead.",
                f"Add {code(f'{one.package}<{one.dropped_in}')}, or rebuild against {one.newest}.",
                Severity.ERROR if is_certain else Severity.WARNING,
            )


def _cpp_interfaces(inspection: Inspection) -> Iterator[Finding]:
    installation = inspection.installation
    for package, requirement in installation.requirements.items():
        known = knowledge().unstable.get(package)
        if known is None or not _is_open(requirement, known.series):
            continue
        for binary in installation.distinct:
            if binary.kind is not Kind.EXECUTABLE and _imports_cpp(inspection, binary, known):
                message = f"It imports C++ symbols of {code(package)}, which change from one release to the next."
                yield _finding(inspection, binary, package, message, _pin_series(requirement, known.series))


def _imports_cpp(inspection: Inspection, binary: Binary, known: UnstablePackage) -> bool:
    """A C interface, such as torch's stable one, needs no bound."""
    shipped = inspection.installation.linkage.links.get(binary.path, {})
    needed = {need.name for need in binary.needed if matches(posixpath.basename(need.name), known.libraries)}
    if not (linked := needed - shipped.keys()):
        return False
    if any(symbol.startswith(_CPP) for one in binary.imports if one.library in linked for symbol in one.symbols):
        return True
    unbound = (symbol for one in binary.imports if not one.library for symbol in one.symbols.containing("_Z"))
    theirs = {symbol for symbol in unbound if matches(family(symbol), known.namespaces)}
    for library in shipped.values() if theirs else ():
        theirs.difference_update(library.exports, library.weak_exports)
    return bool(theirs)


def _versioned_names(inspection: Inspection) -> Iterator[Finding]:
    requirements = inspection.installation.requirements
    for provider in inspection.provided_by(ProviderKind.REQUIREMENT, ProviderKind.PRESUMED):
        miss, package = provider.miss, provider.packages[0]
        if miss.asker.kind is Kind.EXECUTABLE or miss.need.optional:
            continue
        # Only a component that comes by an extra of the toolkit is not required by name.
        requirement = requirements.get(package) or requirements[TOOLKIT]
        fix = _cuda_bound(miss.name, package, requirement) if is_in_table(package) else _bound(miss.name, requirement)
        if fix:
            named = canonicalize_name(requirement.name)
            message = f"It needs {code(miss.name)}, a name that changes with the version of {code(named)}."
            yield _finding(inspection, miss.asker, named, message, fix)


def _bound(library: str, requirement: Requirement) -> str:
    """The advice, if any is needed. A name with a hash may change in any release."""
    has_hash = without_hash(library) != library
    is_versioned = _SONAME_VERSION.search(library) and not matches(library, knowledge().stable_sonames)
    series = 3 if has_hash else 1
    return _pin_series(requirement, series) if (has_hash or is_versioned) and _is_open(requirement, series) else ""


def _cuda_bound(library: str, package: str, requirement: Requirement) -> str:
    name, version = canonicalize_name(requirement.name), _SONAME_VERSION.search(library)
    majors = []
    if name == TOOLKIT:
        builds = (one.component.cuda for one in nvidia_packages(library) if one.name == package)
        majors = sorted(major for build in builds for major, names in build.items() if matches(library, names))
    elif version and matches(name, knowledge().numbered_as_soname):
        majors = [int(version[version.lastindex or 0])]
    if not majors or not any(_admits(requirement, (major, 0)) for major in (majors[-1] + 1, _FUTURE)):
        return ""
    return f"Require {code(f'{name}>={majors[0]},<{majors[-1] + 1}')}."


def _is_open(requirement: Requirement, series: int) -> bool:
    """Whether it lets the last part that matters rise without end: for a `series` of 2, `<3` does and `<2.9` not."""
    return any(_admits(requirement, (*parts[: series - 1], _FUTURE)) for parts in ((0, 0, 0), *_named(requirement)))


def _admits(requirement: Requirement, parts: tuple[int, ...]) -> bool:
    return requirement.specifier.contains(".".join(map(str, parts)), prereleases=True)


def _named(requirement: Requirement) -> list[tuple[int, ...]]:
    """The versions that it spells out, in three parts or more."""
    named = []
    for clause in requirement.specifier:
        try:
            named.append((*Version(clause.version.removesuffix(".*")).release, 0, 0))
        except InvalidVersion:
            continue
    return sorted(named)


def _pin_series(requirement: Requirement, series: int) -> str:
    floor = next((parts for parts in _named(requirement) if _admits(requirement, parts)), ("X", "Y", "Z"))
    pin = ".".join(map(str, floor[:series])) + ".*" * (series < 3)
    return f"Require the release that you build against, as in {code(f'{requirement.name}=={pin}')}."


def _finding(
    inspection: Inspection, binary: Binary, package: str, message: str, fix: str, severity: Severity = Severity.WARNING
) -> Finding:
    requirement = inspection.installation.requirements[package]
    return inspection.finding(
        "loose-abi-pin",
        binary,
        severity,
        subject=package,
        identity=package,
        summary=f"{code(f'{package}{requirement.specifier}')} admits releases that the wheel was not built for",
        message=message if severity is Severity.ERROR else f"{message} Beside another, it may fail to load.",
        fix=fix,
    )
