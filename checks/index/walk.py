"""`no-wheel-for-platform`: the packages that an install would have to build from source, or cannot get at all."""

from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct
from packaging.requirements import Requirement

from checks.index.model import Environment, PackageIndex
from checks.index.resolver import Choice, Demand, Resolver
from checks.model import Severity, Unchecked, code

_PARALLEL_REQUESTS = 8
_CHECKS = frozenset({"dependency"})


class MissingWheel(Struct, frozen=True, kw_only=True):
    """A package without a wheel for the environment, worded for a finding."""

    root: Requirement
    package: str
    # From the root to the package.
    chain: tuple[str, ...]
    # An error for a native package; a note for one that has never had a platform wheel and may well be pure Python.
    severity: Severity
    environment: Environment
    # What pip will do about it.
    outcome: str
    fix: str

    @property
    def summary(self) -> str:
        if self.severity is Severity.NOTE:
            return f"{code(self.package)} is published as source only"
        return f"{code(self.package)} lacks a wheel for one of the Pythons and platforms that you ship for"

    @property
    def message(self) -> str:
        return self.describe(self.environment.label)

    def describe(self, where: str) -> str:
        first, *rest = map(code, self.chain)
        subject = f"{first} needs {', which needs '.join(rest)}, which" if rest else first
        return f"{subject} has no wheel for {where}. {self.outcome}"


class Walk(Struct, frozen=True):
    missing: tuple[MissingWheel, ...]
    unchecked: tuple[Unchecked, ...]
    # The names of the packages that were looked at.
    packages: frozenset[str]


def missing_wheels(
    requirements: Iterable[Requirement],
    environment: Environment,
    index: PackageIndex,
    *,
    constraints: Iterable[Requirement] = (),
    prefer_binary: Collection[str] = (),
) -> Walk:
    """Walk a plain install of the requirements. `prefer_binary` holds canonical names, or `:all:`."""
    roots = [Demand(requirement, requirement) for requirement in requirements if environment.applies(requirement)]
    with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        resolution = Resolver(environment, index, pool, constraints, prefer_binary).resolve(roots)
    choices = resolution.choices
    missing = [one for choice in choices.values() if (one := _missing_wheel(choice, environment, resolution.settled))]
    unchecked = [skipped for choice in choices.values() if (skipped := _skipped(choice))]
    if not resolution.settled:
        reason = "the search for versions that fit together was cut short, so pip may choose others"
        unchecked.append(Unchecked(f"requirements for {environment.label}", reason, blocking=False, checks=_CHECKS))
    return Walk(tuple(missing), tuple(unchecked), frozenset(choices))


def _missing_wheel(choice: Choice, environment: Environment, certain: bool) -> MissingWheel | None:
    chosen, demand = choice.chosen, choice.demands[0]
    if not choice.releases or (chosen and chosen.wheel):
        return None
    name = demand.name
    severity = Severity.ERROR if certain else Severity.WARNING
    fix = f"Use a version of {code(name)} that has such a wheel, or add a marker that leaves the requirement out there."
    if chosen is None:
        outcome = "It has no sdist for that Python either, so the install fails."
    elif chosen.native:
        outcome = "pip will compile it from source, which fails without its build tools."
    else:
        severity = Severity.NOTE
        outcome = "It has no platform wheels, so it may need no compiler; its own requirements were not followed."
        fix = "Nothing, if it is pure Python. Otherwise ask its maintainers for wheels."
    with_wheel = [release.version for release in choice.releases if release.wheel]
    if chosen and chosen.native and with_wheel:
        fix = (
            f"Require {code(f'{name}<={with_wheel[-1].public}')}, which has a wheel, or pass {code('--prefer-binary')}."
        )
    last = f"{name} {chosen.version}" if chosen else f"{name}{demand.requirement.specifier}"
    chain = (*(f"{parent} {version}" for parent, version in demand.parents), last)
    return MissingWheel(
        root=demand.root,
        package=name,
        chain=chain,
        severity=severity,
        environment=environment,
        outcome=outcome,
        fix=fix,
    )


def _skipped(choice: Choice) -> Unchecked | None:
    what = f"requirement {choice.demands[0].name}"
    if choice.failure:
        return Unchecked(what, str(choice.failure), checks=_CHECKS)
    if choice.releases:
        return None
    if any(demand.requirement.url for demand in choice.demands):
        reason = "it is given by a direct URL, which is never followed"
    elif choice.conflict:
        reason = "no version meets all that is asked of it"
    else:
        reason = "the package index has no version that matches; it may come from another index"
    return Unchecked(what, reason, blocking=False, checks=_CHECKS)
