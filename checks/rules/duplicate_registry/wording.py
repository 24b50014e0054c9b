"""Phrases that the wheel rules of this check share."""

from collections.abc import Iterable

from checks.model import code
from checks.wheel.binary import Binary
from checks.wheel.filenames import stem, without_abi_tag

SPLIT = "What registers in one copy is missing from the others."


def distinct_name(binary: Binary, among: Iterable[Binary]) -> str:
    """Its short name, or its whole path if another file could be taken for it."""
    has_namesake = any(other.path != binary.path and stem(other.path) == stem(binary.path) for other in among)
    return code(binary.path if has_namesake else without_abi_tag(binary.name))
