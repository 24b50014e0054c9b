"""Phrases that the wheel rules of this check share."""

import json
from collections.abc import Iterable

from checks.model import code
from checks.wheel.binary import Binary
from checks.wheel.filenames import stem, without_abi_tag
from checks.wheel.mangling import own_name, qualified_name

SPLIT = "What registers in one copy is missing from the others."


def distinct_name(binary: Binary, among: Iterable[Binary]) -> str:
    """Its short name, or its whole path if another file could be taken for it."""
    has_namesake = any(other.path != binary.path and stem(other.path) == stem(binary.path) for other in among)
    return code(binary.path if has_namesake else without_abi_tag(binary.name))


def suggested_entry(symbol: str, *, is_stripped: bool = False) -> str:
    """The config entry that makes a suspicion an error."""
    name, spelled = json.dumps(own_name(symbol) or symbol), json.dumps(qualified_name(symbol) or symbol)
    entry = f"a {code('[[registry]]')} with {code(f'name = {name}')} and {code(f'symbol = {spelled}')}"
    if is_stripped:
        return f"To make this an error in deep scans, add {entry}, and as {code('text')} a string from its code."
    return f"To make this an error, add {entry}."
