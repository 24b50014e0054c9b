"""The edits that are safe to make, as a diff that `git apply` accepts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from checks.model import code
from checks.rules.target_rename.hits import Edit, Hit
from checks.source.cmake.graph import Call
from checks.source.cmake.lexer import Command, Text
from checks.source.cmake.uses import Position, Use
from checks.source.cmake.variables import ASSIGNMENTS
from checks.source.renames.rename import Rename

_CONTEXT = 3

# A written argument: its command and its index.
Spot = tuple[Command, int]


def vet(hits: Sequence[Hit], rename: Rename) -> list[Hit]:
    """Take away the edits of words that also mean something else, where the new name would break that."""
    edited = {(edit.file, edit.offset): edit for hit in hits for edit in hit.edits}
    spots: dict[Spot, Edit] = {}
    uses: defaultdict[Call, list[Use]] = defaultdict(list)
    for use in rename.uses if edited else ():
        uses[use.call].append(use)
        word = use.word
        if use.offsets and (edit := edited.get((word.command.script, use.offsets[0]))):
            spots[word.command, word.index] = edit
    obstacles: dict[Edit, str] = {}
    for call in rename.change.head.graph.calls if spots else ():
        if call.name != "if" and (call.name not in ASSIGNMENTS or call in uses):
            for edit in _edits_reaching(call, spots):
                if obstacle := _obstacle(call, edit, uses.get(call, []), rename):
                    obstacles.setdefault(edit, f"{obstacle} at {code(f'{call.path}:{call.line}')}")
    blocked = (next((obstacles[edit] for edit in hit.edits if edit in obstacles), "") for hit in hits)
    return [Hit(hit.finding, obstacle=why) if why else hit for hit, why in zip(hits, blocked, strict=True)]


def _edits_reaching(call: Call, spots: dict[Spot, Edit]) -> set[Edit]:
    return {
        edit
        for word in call.words
        if word.parts or (word.command, word.index) in spots
        for origin in (word, *word.parts)
        if (edit := spots.get((origin.command, origin.index))) and edit.old in word.text and edit.old in origin.text
    }


def _obstacle(call: Call, edit: Edit, uses: list[Use], rename: Rename) -> str:
    positions = {use.position for use in uses if use.name == edit.old}
    if not positions:
        imports_it = call.texts[0] == edit.old and "IMPORTED" in call.texts
        return "" if imports_it else f"the same word is also used by {code(call.name + '()')}"
    if Position.FIND_LIBRARY in positions and not rename.builds_library(edit.new):
        return f"the same word is also a file name for {code('find_library()')}"
    repeats = call.name in ("install", "export") and edit.new in call.texts
    links_itself = call.texts[0] == edit.new and not positions.isdisjoint({Position.LINK, Position.REFERENCE})
    return f"{code(edit.new)} is already named" if repeats or links_itself else ""


def diff(edits: Iterable[Edit]) -> bytes:
    files: defaultdict[Text, list[Edit]] = defaultdict(list)
    for edit in dict.fromkeys(edits):
        files[edit.file].append(edit)
    return b"".join(_file_diff(file, files[file]) for file in sorted(files, key=lambda file: file.path))


def _file_diff(file: Text, edits: list[Edit]) -> bytes:
    pieces, position = [], 0
    for edit in sorted(edits, key=lambda edit: edit.offset):
        if edit.offset >= position:
            pieces += [file.text[position : edit.offset], edit.new]
            position = edit.offset + len(edit.old)
    before, after = (
        _lines(text.encode(file.codec, "replace")) for text in (file.text, "".join(pieces) + file.text[position:])
    )
    old, new = _quoted(f"a/{file.path}"), _quoted(f"b/{file.path}")
    return b"diff --git %b %b\n--- %b\n+++ %b\n" % (old, new, old, new) + b"".join(_hunks(before, after))


def _lines(data: bytes) -> list[bytes]:
    *whole, last = data.split(b"\n")
    return [line + b"\n" for line in whole] + [last + b"\n\\ No newline at end of file\n"] * bool(last)


def _hunks(before: list[bytes], after: list[bytes]) -> Iterator[bytes]:
    """Edits neither add nor remove lines, so the two sides need no aligning."""
    spans: list[list[int]] = []
    for number, (old, new) in enumerate(zip(before, after, strict=True)):
        if old != new:
            start, end = max(0, number - _CONTEXT), min(len(before), number + _CONTEXT + 1)
            if spans and start <= spans[-1][1]:
                spans[-1][1] = end
            else:
                spans.append([start, end])
    for start, end in spans:
        yield b"@@ -%d,%d +%d,%d @@\n" % (start + 1, end - start, start + 1, end - start)
        for old, new in zip(before[start:end], after[start:end], strict=True):
            yield b" " + old if old == new else b"-" + old + b"+" + new


def _quoted(path: str) -> bytes:
    data = path.encode()
    if all(0x20 < byte < 0x7F and byte not in b'"\\' for byte in data):
        return data
    return b'"%b"' % b"".join(
        b"%c" % byte if 0x20 <= byte < 0x7F and byte not in b'"\\' else b"\\%03o" % byte for byte in data
    )
