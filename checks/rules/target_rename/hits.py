"""A finding together with its mechanical fix, and the one finding that a line gets."""

from collections.abc import Iterable

from msgspec import Struct

from checks.model import Finding, Severity
from checks.source.cmake.lexer import Text

_GRAVITY = {Severity.ERROR: 0, Severity.WARNING: 1, Severity.NOTE: 2}


class Edit(Struct, frozen=True):
    file: Text
    offset: int
    old: str
    new: str


class Hit(Struct, eq=False):
    finding: Finding
    edits: tuple[Edit, ...] = ()
    # Why no edit can be trusted to fix it.
    obstacle: str = ""
    # Among findings of one severity on a line, the lowest is kept: the one that fails first.
    rank: tuple[int, ...] = ()

    @property
    def line_key(self) -> tuple[str, int, str]:
        return self.finding.path or "", self.finding.line or 0, self.finding.subject


def one_per_line(hits: Iterable[Hit]) -> list[Hit]:
    """A line may be evaluated many times, and may spell the name twice. Its gravest finding gets all its edits."""
    lines: dict[tuple[str, int, str], list[Hit]] = {}
    for hit in hits:
        lines.setdefault(hit.line_key, []).append(hit)
    return [_joined(same) for same in lines.values()]


def _joined(hits: list[Hit]) -> Hit:
    gravest = min(hits, key=lambda hit: (_GRAVITY[hit.finding.severity], hit.rank))
    edits = tuple(dict.fromkeys(edit for hit in hits for edit in hit.edits))
    obstacle = next((hit.obstacle for hit in hits if hit.obstacle), "")
    if len({edit.offset for edit in edits}) < len(edits):
        obstacle = "the line is used by builds that know the target under different names"
    return Hit(gravest.finding, () if obstacle else edits, obstacle)
