"""The source checks, on the change from the merge base to the head."""

from msgspec.structs import replace

from checks.catalog import SOURCE_CHECKS
from checks.model import Finding, Report, Severity, Status, Unchecked
from checks.source.cmake.files import is_cmake
from handlers.analysis import AnalysisFailed
from handlers.review.inputs import ReviewInputs
from handlers.review.trees import Blobs


async def review_source(inputs: ReviewInputs) -> Report:
    base, head, trees = inputs.base, inputs.head, inputs.trees
    if (base == head and not inputs.deep) or SOURCE_CHECKS.issubset(inputs.config.disable):
        return Report()
    workspace = inputs.session.workspace
    with workspace.scratch() as folder:
        try:
            return await workspace.check_source(
                base.files,
                head.files,
                inputs.config,
                tip=None if inputs.tip == inputs.merge_base else trees[inputs.tip].files,
                links=(base.links, head.links),
                deep=inputs.deep,
                fetch=Blobs(inputs.session, trees, folder).fetch,
                fresh=bool(inputs.fresh & SOURCE_CHECKS),
            )
        except AnalysisFailed as failure:
            return Report(unchecked=(Unchecked("the source", str(failure), checks=SOURCE_CHECKS),))


async def with_cmake_lines(inputs: ReviewInputs, report: Report) -> Report:
    """Tie the new faults in wheels to the CMake code. It is only a help, so without it the report stands."""
    wanted = [finding for finding in report.findings if _is_new_in_file(finding)]
    if not wanted or not any(map(is_cmake, inputs.head.files)):
        return report
    workspace = inputs.session.workspace
    with workspace.scratch() as folder:
        try:
            tied = await workspace.check_source(
                inputs.base.files,
                inputs.head.files,
                inputs.config,
                tip=None,
                deep=False,
                fetch=Blobs(inputs.session, inputs.trees, folder).fetch,
                to_attribute=wanted,
            )
        except AnalysisFailed:
            return report
    lines = {finding: (one.built_by, one.caused_by) for finding, one in zip(wanted, tied.findings, strict=False)}
    findings = (
        replace(one, built_by=lines[one][0], caused_by=lines[one][1]) if one in lines else one
        for one in report.findings
    )
    return replace(report, findings=tuple(findings))


def _is_new_in_file(finding: Finding) -> bool:
    return (
        bool(finding.wheel and finding.path) and finding.status is Status.NEW and finding.severity is not Severity.NOTE
    )
