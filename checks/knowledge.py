"""The tables in `checks/data` as typed values, and matching names against their globs."""

import os
import re
import tomllib
from fnmatch import translate
from functools import lru_cache
from typing import TypeVar

import msgspec

Globs = tuple[str, ...]
_T = TypeVar("_T")


def load_table(name: str, form: type[_T]) -> _T:
    """`checks/data/NAME.toml`. Callers cache the result."""
    with open(os.path.join(os.path.dirname(__file__), "data", f"{name}.toml"), "rb") as file:
        return msgspec.convert(tomllib.load(file), form, str_keys=True)


def matches(name: str, globs: Globs) -> bool:
    """Without regard to case."""
    name = name.lower()
    # Compiling every glob would take longer than checking a small wheel.
    return any(name.startswith(start) and _compiled(glob).match(name) for start, glob in _literal_starts(globs))


@lru_cache(maxsize=256)
def _literal_starts(globs: Globs) -> list[tuple[str, str]]:
    return [(re.split(r"[*?[]", glob, maxsplit=1)[0], glob) for glob in map(str.lower, globs)]


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    return re.compile(translate(glob))
