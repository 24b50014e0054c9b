"""Regular expressions over many lines at once. Looking for a fixed word is tens of times faster than a pattern."""

import re
import string
from collections.abc import Collection, Iterable

_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_DIGITS_AND_CASE = bytes.maketrans(
    f"123456789{string.ascii_uppercase}".encode(), f"000000000{string.ascii_lowercase}".encode()
)
_HEX_DIGITS = bytes.maketrans(b"123456789abcdef", b"0" * 15)


class Filter:
    """A pattern for whole lines, each of which holds one of the words. With no word, every line is tried."""

    def __init__(self, pattern: str, *words: str) -> None:
        self.pattern = re.compile(pattern)
        self.words = words or ("",)


class Rewrite:
    """A substitution whose every match holds one of the words, if any are given. A hex digit there stands for any."""

    def __init__(self, pattern: str, replacement: str, *words: str) -> None:
        self.pattern = re.compile(pattern)
        self.replacement = replacement
        self.words = [_masked(word, _HEX_DIGITS) for word in words or ("",)]


def shapes(text: str, *, lower: bool = False) -> list[str]:
    """Its lines with 0 for each digit and ? for all that is not ASCII. A long log has far fewer shapes than lines."""
    return _masked(text, _DIGITS_AND_CASE if lower else _DIGITS).split("\n")


def matching(filters: Iterable[Filter], lines: Collection[str]) -> set[str]:
    left = set(lines)
    text, found = "\n".join(left), set[str]()
    for one in filters:
        for word in one.words:
            if word in text and (hits := set(filter(one.pattern.fullmatch, [line for line in left if word in line]))):
                found |= hits
                left -= hits
                text = "\n".join(left)
    return found


def rewritten(rewrites: Iterable[Rewrite], text: str, its_shapes: Iterable[str]) -> str:
    masked = _masked("\n".join(its_shapes), _HEX_DIGITS)
    for one in rewrites:
        if any(word in masked for word in one.words):
            text, changes = one.pattern.subn(one.replacement, text)
            masked = _masked(text, _HEX_DIGITS) if changes else masked
    return text


def _masked(text: str, table: bytes) -> str:
    return text.encode("ascii", "replace").translate(table).decode()
