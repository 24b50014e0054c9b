"""Any comment gives no command or a small one, and the same text in a quote or a code block gives none."""

import re

from checks.report.escape import fenced
from fuzz import run
from handlers.work.slash import PREFIX, parse_command, waiver_reason

# The low bytes stand for the pieces that comments are made of, which random bytes would take long to spell.
_PIECES = dict(
    enumerate([PREFIX, f"\n{PREFIX} ", "rerun", "```", "<!--", "-->", "<blockquote>", "</pre>", "\n\n", "waive "])
)


def test_one(data: bytes) -> None:
    text = data.decode(errors="replace").translate(_PIECES)
    if command := parse_command(text):
        words = (command.name, *command.arguments)
        assert len(words) <= 16
        assert all(0 < len(word) <= 64 and word.split() == [word] for word in words)
    reason = waiver_reason(text)
    assert len(reason) <= 301 and len(reason.splitlines()) <= 1
    assert parse_command(fenced(text)) is None
    assert parse_command("\n".join(f"> {line}" for line in re.split(r"\r\n|[\r\n]", text))) is None


if __name__ == "__main__":
    run(test_one)
