"""The first line, which answers "can I merge, and is it my fault?"."""

from checks.model import Report, Verdict
from checks.phrases import count
from checks.report.context import PullContext
from checks.report.grouping import Section, sections


def headline(report: Report, verdict: Verdict, context: PullContext | None = None) -> str:
    rows = {section: len(groups) for section, groups in sections(report.findings).items()}
    new, unclassified = rows.get(Section.NEW, 0), rows.get(Section.UNCLASSIFIED, 0)
    inherited, flaky = rows.get(Section.BROKEN_TRUNK, 0), rows.get(Section.FLAKY, 0)
    running = context.jobs_running if context else 0
    unchecked = sum(item.blocking for item in report.unchecked)

    if new:
        icon, lead = "❌", count(new, "new failure")
    elif verdict is Verdict.FAIL:
        icon, lead, unclassified = "❌", count(unclassified, "failure"), 0
    elif verdict is Verdict.PENDING:
        icon, lead = "⏳", f"Waiting for {count(len(report.awaiting), 'wheel build')}"
    elif verdict is Verdict.INCOMPLETE or unclassified:
        icon, lead = "⚠️", "Incomplete" if unchecked else "Could not tell whose fault"
    elif not report.checks:
        icon, lead = "⚪", "Nothing to check"
    elif running:
        icon, lead = "⏳", "No new failures so far"
    elif context and context.no_wheel_yet:
        icon, lead = "⚪", "No new failures, but no wheel built so far"
    else:
        icon, lead = "✅", "No new failures" if inherited or flaky else "No failures"

    tallies = (
        (unclassified, count(unclassified, "unclassified failure")),
        (inherited, f"{inherited} broken on trunk"),
        (flaky, f"{flaky} flaky"),
        (unchecked, f"{count(unchecked, 'item')} not checked"),
        (running, f"{count(running, 'CI job')} pending"),
        (rows.get(Section.WARNINGS), count(rows.get(Section.WARNINGS, 0), "warning")),
    )
    line = ", ".join([lead, *(text for number, text in tallies if number)])
    if context and context.noun != "commit" and icon == "✅":
        return f"{icon} You can merge: {line[0].lower()}{line[1:]}"
    if context and context.warn_only and verdict is Verdict.FAIL:
        return f"⚠️ {line} (warn-only: not blocking)"
    return f"{icon} {line}"
