"""The conditions under which evaluated code runs, in words."""

from checks.model import code
from checks.source.cmake.graph import Call
from checks.source.cmake.queries.assumptions import assumptions
from checks.source.cmake.words import Word

_MAX_SHOWN = 3


def condition_of(call: Call, *words: Word) -> str:
    """Such as "`USE_X` is on and `WIN32` is off". Empty if nothing decides."""
    branches = (*call.context.branches, *(branch for word in words for branch in word.branches))
    literals = dict.fromkeys(literal for branch in branches for literal in sorted(assumptions([branch])))
    return " and ".join(map(phrase, list(literals)[-_MAX_SHOWN:]))


def phrase(literal: str) -> str:
    test = literal.removeprefix("NOT ")
    holds = test == literal
    if test.isidentifier():
        return f"{code(test)} is {'on' if holds else 'off'}"
    return f"{code(test[1:-1] if test.startswith('(') else test)} is {'true' if holds else 'false'}"
