"""The comment: headline, what was compared, a table of checks, the findings, and how to go on."""

from collections.abc import Iterator

from checks.catalog import CHECKS, CI_JOBS, WHEEL_CHECKS
from checks.model import Link, Report, Verdict, code
from checks.phrases import and_more, count, more
from checks.report import sentences
from checks.report.context import MARKER, PullContext, Reference
from checks.report.escape import anchor, prose
from checks.report.grouping import FAILURES, Group, Section, sections
from checks.report.headline import headline
from checks.report.markdown_findings import FULL_ROOM, FindingList, Room, folded

# GitHub refuses more than 65,536 characters.
MAX_BYTES = 60_000
_LINKS_SHOWN = 8
_CELLS = {
    Section.NEW: "❌ {} new",
    Section.UNCLASSIFIED: "❔ {} unclassified",
    Section.BROKEN_TRUNK: "⚠️ {} on trunk",
    Section.FLAKY: "⚠️ {} flaky",
}


def render_markdown(report: Report, verdict: Verdict, context: PullContext | None = None) -> str:
    """The report as GitHub Markdown. A long one gives up detail, then whole findings, least important first."""
    grouped = sections(report.findings)
    top = [f"## {headline(report, verdict, context)}", _compared(report, context), _table(report, grouped)]
    top += [f"> {prose(notice)}" for notice in (context.notices[:5] if context else ())]
    if context and context.no_wheel_yet:
        top.append("> No wheel was built for this commit so far, so none was checked.")
    if report.awaiting:
        top.append(f"⏳ Still awaited: {_links(report.awaiting)}. This comment fills in as the wheels arrive.")
    if report.deep:
        top.append(prose(sentences.deep_scan(report)))
    places = sum(len(group.spots) for section in FAILURES for group in grouped.get(section, ()))
    room: Room | None = FULL_ROOM
    while room:
        failures, others = FindingList(report, context, room).render(grouped)
        headed = [*failures, *_unchecked(report, room, blocking=True)]
        minor = [*others, *_unchecked(report, room, blocking=False), *_changes(report, context, room)]
        # Without a heading of their own, the folded lists would read as part of the last failures.
        blocks = [*top, *headed, *(["### Details"] if headed and minor else []), *minor]
        body = "\n\n".join([*blocks, _footer(report, context)]) + "\n"
        share = MAX_BYTES / len(body.encode())
        room = None if share > 1 else room.smaller(share, places)
    return f"{MARKER}\n{body}" if context else body


def _compared(report: Report, context: PullContext | None) -> str:
    if context is None:
        return sentences.coverage(report)
    root = context.repository_url
    parts = [f"As of {_commit(context.head_sha, root)}"]
    if context.merge_base and context.merge_base.sha not in {base.sha for base in context.wheel_baselines}:
        parts[0] += f", against {_reference(context.merge_base, root)}"
    if baselines := ", ".join(_reference(base, root) for base in context.wheel_baselines[:_LINKS_SHOWN]):
        parts[0] += f"; wheels against {baselines}" if ", against" in parts[0] else f", against {baselines}"
    parts[0] += "."
    parts.append(sentences.coverage(report, of_pull=True))
    if context.runs:
        parts.append(f"Wheels from {_links(context.runs)}.")
    return " ".join(parts)


def _commit(sha: str, repository_url: str) -> str:
    return anchor(prose(code(sha[:7])), repository_url and f"{repository_url}/commit/{sha}")


def _reference(reference: Reference, repository_url: str) -> str:
    name = prose(code(reference.name))
    if not reference.detail:
        name = anchor(name, reference.url)
    commit = f" at {_commit(reference.sha, repository_url)}" if reference.sha else ""
    detail = f" ({anchor(prose(reference.detail), reference.url)})" if reference.detail else ""
    return name + commit + detail


def _links(links: tuple[Link, ...]) -> str:
    return and_more([anchor(prose(link.label[:200]), link.url) for link in links], _LINKS_SHOWN, str)


def _table(report: Report, grouped: dict[Section, list[Group]]) -> str:
    cells = {check: _cell(check, report, grouped) for check in CHECKS}
    if cells[CI_JOBS] == "not run":
        del cells[CI_JOBS]
    return "\n".join(f"| {' | '.join(row)} |" for row in (cells, [":-:"] * len(cells), cells.values()))


def _cell(check: str, report: Report, grouped: dict[Section, list[Group]]) -> str:
    def rows(section: Section) -> int:
        return sum(group.rule in CHECKS[check] for group in grouped.get(section, ()))

    marks = [text.format(rows(section)) for section, text in _CELLS.items() if rows(section)]
    if report.awaiting and check in WHEEL_CHECKS:
        marks.append("⏳ waiting")
    elif any(
        item.blocking and (check in item.checks if item.checks else check != CI_JOBS) for item in report.unchecked
    ):
        marks.append("❔ incomplete")
    if marks:
        return ", ".join(marks)
    if check not in report.checks:
        return "not run"
    return f"✅ {count(rows(Section.WARNINGS), 'warning')}" if rows(Section.WARNINGS) else "✅"


def _unchecked(report: Report, room: Room, *, blocking: bool) -> Iterator[str]:
    items = [item for item in report.unchecked if item.blocking is blocking]
    lines = [f"- {prose(code(item.what))}: {prose(item.reason)}" for item in items[: room.minor + 3 * blocking]]
    if len(lines) < len(items):
        lines.append(f"- and {more(len(items) - len(lines))}")
    if items and blocking:
        yield "### ❔ Could not be checked\n\n" + "\n".join(lines)
    elif items:
        yield folded(f"Skipped, with no effect on the verdict ({len(items)})", "\n".join(lines))


def _changes(report: Report, context: PullContext | None, room: Room) -> Iterator[str]:
    artifacts = context.artifacts if context else {}
    lines = [
        f"- {anchor(prose(code(change.wheel)), artifacts.get(change.wheel, ''))} against "
        f"{prose(code(change.base_wheel.split('-')[1]))}: " + "\n  - ".join(map(prose, sentences.wheel_change(change)))
        for change in report.changes[: room.minor]
    ]
    if lines:
        if len(lines) < len(report.changes):
            lines.append(f"- and {more(len(report.changes) - len(lines))}")
        yield folded(f"Wheel changes ({len(report.changes)})", "\n".join(lines))


def _footer(report: Report, context: PullContext | None) -> str:
    if context is None:
        return "`wheeltapper explain RULE` says why a rule matters."
    commands = ["wheeltapper wheel dist/"] if report.wheels else []
    if report.cmake_files and context.merge_base:
        commands.append(f"wheeltapper cmake --base {context.merge_base.sha[:12]}" + " --patch" * bool(report.patch))
    steps = [f"Reproduce: {', '.join(map(code, commands))}"] if commands else []
    steps += ["`/wheeltapper rerun`", "`/wheeltapper explain RULE`", f"label {code(context.deep_label)} to look deeper"]
    return "---\n" + prose(" · ".join(steps))
