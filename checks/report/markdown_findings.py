"""The comment's lists of findings, at the level of detail that there is room for."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from msgspec import Struct

from checks.model import Finding, Place, Report, code
from checks.phrases import count, more
from checks.report.context import PullContext
from checks.report.escape import anchor, prose
from checks.report.grouping import FAILURES, Group, Section, Spot, location
from checks.report.sentences import short_wheel_name

_HEADINGS = {
    Section.NEW: "❌ {}: introduced by this change",
    Section.UNCLASSIFIED: "❔ {}: nothing shows whose they are",
    Section.BROKEN_TRUNK: "⚠️ {}: not your doing",
    Section.FLAKY: "⚠️ {}: not your doing",
}
_OPEN = (Section.NEW, Section.UNCLASSIFIED)
_UNFOLDED_SPOTS = 5
_FIXES_SHOWN = 3
_WHEELS_NAMED = 3


class Room(Struct, frozen=True):
    """How much of a report is shown."""

    # Places in a row that get their own sentence. The others are only named.
    explained: int
    # Places named in all failures together, and in each other list.
    failures: int
    minor: int
    links: bool = True

    def smaller(self, share: float, places: int) -> "Room | None":
        """The next to try, when only this `share` of a report with so many failing `places` fitted."""
        if self.explained > _UNFOLDED_SPOTS:
            return Room(explained=_UNFOLDED_SPOTS, failures=self.failures, minor=50)
        if self.links:
            return Room(explained=2, failures=self.failures, minor=10, links=False)
        failures = self.failures if self.minor else int(min(self.failures, places) * min(share, 0.9))
        return Room(explained=1, failures=failures, minor=0, links=False) if self.failures else None


FULL_ROOM = Room(explained=40, failures=5000, minor=200)


def folded(summary: str, content: str) -> str:
    """`summary` is HTML, so it holds our own words only."""
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


class FindingList:
    def __init__(self, report: Report, context: PullContext | None, room: Room) -> None:
        self._wheel_count = len(report.wheels)
        self._context = context or PullContext(head_sha="")
        self._room = room

    def render(self, grouped: dict[Section, list[Group]]) -> tuple[list[str], list[str]]:
        """The blocks of the failures, and those of the other sections."""
        failures, others = [], []
        allowance = self._room.failures
        for section, groups in grouped.items():
            if section not in FAILURES:
                rows = self._rows(groups, self._room.minor, brief=section in (Section.FIXED, Section.IGNORED))
                others.append(folded(f"{section.value} ({len(groups)})", rows))
                continue
            rows = self._rows(groups, allowance)
            allowance = max(0, allowance - sum(len(group.spots) for group in groups))
            failures.append("### " + _HEADINGS[section].format(section.value))
            failures += self._advice(section, groups)
            failures.append(rows if section in _OPEN else folded(count(len(groups), "failure"), rows))
        return failures, others

    def _advice(self, section: Section, groups: list[Group]) -> Iterator[str]:
        if section is Section.UNCLASSIFIED and self._context.baseline_advice:
            yield prose(self._context.baseline_advice)
        cured = sum(all(spot.finding.fixed_on_tip for spot in group.spots) for group in groups)
        if section is Section.BROKEN_TRUNK and cured:
            which = "this" if len(groups) == 1 else "these" if cured == len(groups) else f"{cured} of these"
            yield f"The base branch has since fixed {which}: rebase to pick that up."

    def _rows(self, groups: list[Group], allowance: int, *, brief: bool = False) -> str:
        rows = []
        left_out = 0
        for index, group in enumerate(groups):
            # Keep a place for each later row, so that one large fault does not hide the others.
            share = min(allowance, max(1, allowance - (len(groups) - index - 1)))
            shown = group.spots[:share]
            allowance -= len(shown)
            left_out += len(group.spots) - len(shown)
            if shown:
                rows.append(self._row(Group(group.rule, group.summary, shown), brief))
        if left_out:
            rows.append(f"- {count(left_out, 'more finding')} did not fit; `--format json` lists all.")
        return "\n".join(rows)

    def _row(self, group: Group, brief: bool) -> str:
        explained = 0 if brief else self._room.explained
        shared = _shared_places(group)
        visible = min(_UNFOLDED_SPOTS, explained)
        lines = self._explained(group.spots[:visible], shared)
        rest = self._explained(group.spots[visible:explained], shared)
        if named := group.spots[explained:]:
            rest.append(f"- {'Also ' if lines else ''}{self._named(named, linked=self._room.links and not brief)}")
        if lines and len(group.spots) > _UNFOLDED_SPOTS:
            rest = ["- " + folded(more(len(group.spots) - visible), "\n".join(rest)).replace("\n", "\n  ")]
        lines += rest
        if not brief:
            lines += [f"- {self._place(place)}" for place in shared]
            lines += [f"- **Fix:** {prose(fix)}" for fix in group.fixes[: min(_FIXES_SHOWN, explained)]]
        title = f"- {prose(group.summary)} (`{group.rule}`)"
        return "\n".join([title, *lines]).replace("\n", "\n  ")

    def _explained(self, spots: Sequence[Spot], shared: list[Place]) -> list[str]:
        """A line for each different thing that there is to say, led by the places that it is true of."""
        places: dict[str, list[str]] = {}
        for spot in spots:
            finding = spot.finding
            evidence = [self._place(place) for place in finding.related[:3] if place not in shared]
            evidence += [anchor(prose(link.label), link.url) for link in finding.links[:4]]
            sentence = prose(finding.message) + (f" ({', '.join(evidence)})" if evidence else "")
            where = " ".join(filter(None, (self._location(finding), self._wheels(spot))))
            places.setdefault(sentence, []).extend([where] if where else [])
        return [f"- {_lead(where)}{sentence}" for sentence, where in places.items()]

    def _named(self, spots: Sequence[Spot], *, linked: bool) -> str:
        if linked:
            return ", ".join(dict.fromkeys(self._location(s.finding) or prose(code(s.finding.subject)) for s in spots))
        lines: dict[str, list[str]] = {}
        for finding in (spot.finding for spot in spots):
            numbers = lines.setdefault(finding.path or finding.subject, [])
            numbers += [str(finding.line)] if finding.line else []
        return ", ".join(prose(code(f"{path}:{','.join(at)}" if at else path)) for path, at in lines.items())

    def _location(self, finding: Finding) -> str:
        if not finding.path:
            return ""
        label = prose(code(location(finding)))
        if finding.wheel:
            return anchor(label, self._context.artifacts.get(finding.wheel, "") if self._room.links else "")
        return anchor(label, self._source_url(self._context.head_sha, finding.path, finding.line))

    def _place(self, place: Place) -> str:
        base = self._context.merge_base
        sha = (base.sha if base else "") if place.at_base else self._context.head_sha
        link = anchor(prose(code(place.position)), self._source_url(sha, place.path, place.line))
        return f"{prose(place.label)}: {link}{' on the base' if place.at_base else ''}"

    def _source_url(self, sha: str, path: str, line: int | None) -> str:
        if not (self._room.links and self._context.repository_url and sha):
            return ""
        address = f"{self._context.repository_url}/blob/{sha}/{quote(path, errors='replace')}"
        # GitHub shows line numbers for Markdown and the like only in the plain view.
        view = "?plain=1" if path.endswith((".md", ".rst")) else ""
        return f"{address}{view}#L{line}" if line else address

    def _wheels(self, spot: Spot) -> str:
        if not spot.wheels or self._wheel_count <= 1:
            return ""
        if len(spot.wheels) == self._wheel_count:
            return f"(all {self._wheel_count} wheels)"
        names = ", ".join(prose(code(short_wheel_name(wheel))) for wheel in spot.wheels[:_WHEELS_NAMED])
        more = ", …" if len(spot.wheels) > _WHEELS_NAMED else ""
        return f"({len(spot.wheels)} of {self._wheel_count} wheels: {names}{more})"


def _lead(places: list[str]) -> str:
    if len(places) > 1:
        return f"Each of {', '.join(places)}: "
    return f"{places[0]}: " if places else ""


def _shared_places(group: Group) -> list[Place]:
    """The related lines that every place in a row has in common, which are said once."""
    first, *rest = (spot.finding.related for spot in group.spots)
    return [place for place in first[:3] if rest and all(place in related for related in rest)]
