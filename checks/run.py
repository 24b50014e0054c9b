"""The runner: calls the catalog's rules on their subjects, removes doubles, triages, and applies the doubt policy.

A rule is a module with `check(subject) -> Iterator[Finding | Unchecked]`. It may also have `applies(subject) -> bool`,
which takes the place of the subject's `in_scope`.
"""

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from checks.catalog import RULES, Input
from checks.config import Config
from checks.model import Finding, Report, Status, Unchecked
from checks.triage import triage


class Subject(Protocol):
    """What the runner needs of each kind of input."""

    @property
    def config(self) -> Config: ...

    @property
    def deep(self) -> bool: ...

    @property
    def in_scope(self) -> bool:
        """Whether there is anything here for the rules to judge."""

    @property
    def unchecked(self) -> Iterable[Unchecked]:
        """What its facts could not read. Facts are lazy, so this is asked after the rules have run."""


class _Evidence(NamedTuple):
    findings: list[Finding]
    unchecked: list[Unchecked]
    checks: frozenset[str]


def run_once(kind: Input, subject: Subject) -> Report:
    """For a subject that holds both head and base. What is found is new."""
    found = _detect(kind, [subject])
    findings = tuple(replace(finding, status=Status.NEW) for finding in found.findings)
    return Report(findings=findings, unchecked=tuple(found.unchecked), checks=found.checks)


def run_on_both(kind: Input, head: Sequence[Subject], base: Sequence[Subject] | None) -> Report:
    """A side has several subjects if it is a wheel for several platforms. `base` is None without a baseline.

    What was not read on one side is neither new on the other nor fixed.
    """
    ours = _detect(kind, head)
    theirs = None if base is None else _detect(kind, base)
    unread_at_base = theirs.unchecked if theirs else []
    findings, unchecked = [], list(ours.unchecked)
    for finding in triage(ours.findings, theirs.findings if theirs else None):
        if finding.status is Status.NEW and (causes := _hiding(finding, unread_at_base)):
            findings.append(replace(finding, status=Status.UNCLASSIFIED))
            unchecked += (replace(item, what=f"on the base, {item.what}") for item in causes)
        elif finding.status is not Status.FIXED or not _hiding(finding, ours.unchecked):
            findings.append(finding)
    return Report(findings=tuple(findings), unchecked=tuple(dict.fromkeys(unchecked)), checks=ours.checks)


def _hiding(finding: Finding, unchecked: Iterable[Unchecked]) -> list[Unchecked]:
    """The unread things in which the other side may have the same fault."""
    return [
        item
        for item in unchecked
        if (item.blocking or item.what == finding.path) and (not item.checks or finding.check in item.checks)
    ]


def _detect(kind: Input, subjects: Sequence[Subject]) -> _Evidence:
    findings: dict[object, Finding] = {}
    unchecked: list[Unchecked] = []
    checks = set()
    for subject in subjects:
        for rule in RULES:
            if rule.input is not kind or rule.check in subject.config.disable or (rule.deep and not subject.deep):
                continue
            module = import_module(rule.module)
            if not (module.applies(subject) if hasattr(module, "applies") else subject.in_scope):
                continue
            checks.add(rule.check)
            for item in module.check(subject):
                if isinstance(item, Unchecked):
                    unchecked.append(item)
                else:
                    _keep_gravest(findings, item)
        unchecked += subject.unchecked
    return _Evidence(list(findings.values()), list(dict.fromkeys(unchecked)), frozenset(checks))


def _keep_gravest(findings: dict[object, Finding], finding: Finding) -> None:
    """A line may be evaluated many times, and the architectures of a universal file share their faults.

    The same identity in another place is a further copy of the fault, which triage has to count.
    """
    key = (finding.rule, finding.identity, finding.path, finding.line)
    if key not in findings or finding.severity.rank > findings[key].severity.rank:
        findings[key] = finding
