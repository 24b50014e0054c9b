"""The report as SARIF 2.1.0, for code scanning."""

from urllib.parse import quote

from checks.explain import explanations
from checks.model import Finding, Report, Status
from checks.report.grouping import in_order
from checks.report.json_report import dump

_BASELINE_STATES = {Status.NEW: "new", Status.BROKEN_TRUNK: "unchanged", Status.FLAKY: "unchanged"}


def render_sarif(report: Report) -> str:
    # Code scanning opens an alert for every result, so what is fixed has none.
    findings = [finding for finding in in_order(report.findings) if finding.status is not Status.FIXED]
    rules = [
        {
            "id": rule,
            "shortDescription": {"text": text.title},
            "fullDescription": {"text": text.why},
            "help": {"text": text.fix},
        }
        for rule, text in explanations().items()
    ]
    notifications = [
        {"level": "error" if item.blocking else "note", "message": _message(f"{item.what}: {item.reason}")}
        for item in report.unchecked
    ]
    complete = not any(item.blocking for item in report.unchecked)
    run = {
        "tool": {"driver": {"name": "wheeltapper", "rules": rules}},
        "invocations": [{"executionSuccessful": complete, "toolExecutionNotifications": notifications}],
        "results": [_result(finding) for finding in findings],
    }
    return dump({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _result(finding: Finding) -> dict[str, object]:
    result: dict[str, object] = {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(f"{finding.message} Fix: {finding.fix}" if finding.fix else finding.message),
        "partialFingerprints": {"wheeltapper/v1": finding.fingerprint},
        "properties": {"check": finding.check, "status": finding.status, "wheel": finding.wheel},
    }
    if path := "/".join(filter(None, (finding.wheel, finding.path))):
        region = {"region": {"startLine": finding.line}} if finding.line else {}
        artifact = {"uri": quote(path, errors="replace")}
        result["locations"] = [{"physicalLocation": {"artifactLocation": artifact, **region}}]
    if finding.status in _BASELINE_STATES:
        result["baselineState"] = _BASELINE_STATES[finding.status]
    if finding.status is Status.IGNORED:
        result["suppressions"] = [{"kind": "external", **({"justification": finding.reason} if finding.reason else {})}]
    return result


def _message(text: str) -> dict[str, str]:
    # Even plain SARIF text may embed links, written with square brackets.
    return {"text": text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")}
