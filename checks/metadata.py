"""The requirements in a METADATA file, whether it comes from a wheel under review or from the index."""

import re
from collections.abc import Iterable
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement

_MAX_REQUIREMENT_LENGTH = 4096
# An indented line continues the one before.
_REQUIRES_DIST = re.compile(rb"^requires-dist:(.*+(?:\n[ \t].*+)*+)", re.IGNORECASE | re.MULTILINE)


def headers(metadata: bytes) -> bytes:
    """What precedes the description. The email parser takes longer to import than a small wheel takes to read."""
    return re.split(rb"\r?\n\r?\n", metadata, maxsplit=1)[0]


def requires_dist(metadata: bytes) -> tuple[str, ...]:
    """Every Requires-Dist line, whatever its marker."""
    lines = _REQUIRES_DIST.findall(headers(metadata))
    return tuple(" ".join(line.decode(errors="backslashreplace").split()) for line in lines)


def parse_requirements(lines: Iterable[str]) -> tuple[Requirement, ...]:
    """Old wheels have lines that today's grammar rejects; the rest of their requirements still count."""
    requirements = []
    for line in lines:
        if len(line) <= _MAX_REQUIREMENT_LENGTH:
            with suppress(InvalidRequirement, RecursionError):
                requirements.append(Requirement(line))
    return tuple(requirements)
