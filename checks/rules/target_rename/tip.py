"""The reverse of a stale use: the change adds a use of a name that the base branch has since taken away."""

import re

from msgspec.structs import replace

from checks.model import Finding, Unchecked, code
from checks.rules.target_rename.hits import Hit, one_per_line
from checks.rules.target_rename.shim_misuse import shim_misuse
from checks.rules.target_rename.stale_artifact import stale_artifact
from checks.rules.target_rename.stale_target import stale_target
from checks.source.change import Change, Side
from checks.source.cmake.files import is_script
from checks.source.renames.losses import Losses
from checks.source.renames.rename import Rename

_MAY_NAME_A_PRODUCT = re.compile(
    rb"target|\s-[tl]\b|\s-l\w|\b(?:ninja|make)\s|\.(?:a|so|dylib|lib|dll|exe)\b|bin/|build\S*/"
)


def against_tip(change: Change, tip: Side) -> tuple[list[Hit], list[Unchecked]]:
    if tip.cmake_files == change.base.cmake_files or not (change.cmake_changed or _scripts_name_products(change)):
        return [], []
    since = Change(change.base, tip, change.config)
    rename = Rename(change, Losses(since))
    rules = (stale_target, shim_misuse, stale_artifact) if rename else ()
    hits = [
        Hit(_reworded(hit.finding), obstacle="the base branch has to be merged first")
        for hit in one_per_line(hit for rule in rules for hit in rule(rename))
        if hit.finding.line in change.added_lines(hit.finding.path or "")
    ]
    unchecked = [
        Unchecked(gap.path, f"at the base branch's tip, {gap.reason}", False, frozenset({"target-rename"}))
        for gap in tip.graph.gaps
        if gap.path in since.changed
    ]
    return hits, unchecked


def _scripts_name_products(change: Change) -> bool:
    """Whether it is worth reading every CMake file for a change that touches none."""
    for path, data in change.head.read(list(filter(is_script, change.changed))).items():
        if _MAY_NAME_A_PRODUCT.search(data):
            lines = data.split(b"\n")
            if any(_MAY_NAME_A_PRODUCT.search(lines[number - 1]) for number in change.added_lines(path)):
                return True
    return False


def _reworded(finding: Finding) -> Finding:
    # The line to blame is on the tip, to which a `Place` cannot point.
    cause = finding.related[0]
    where = "" if cause.at_base else f" (see {code(cause.position)} there)"
    return replace(
        finding,
        summary=f"On the base branch, {finding.summary.partition(', but ')[0]}, and this change adds a use of it",
        message=f"Once this is merged with the base branch{where}: {finding.message}",
        fix=f"Rebase or merge the base branch first. {finding.fix}",
        related=finding.related if cause.at_base else finding.related[1:],
    )
