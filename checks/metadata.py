"""The requirements in a METADATA file, whether it comes from a wheel under review or from the index."""

import re
from collections.abc import Iterable
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement

_MAX_REQUIREMENT_LENGTH = 4096


def requires_dist(metadata: bytes) -> tuple[str, ...]:
    """Every Requires-Dist line, whatever its marker."""
    headers = re.split(rb"\r?\n\r?\n", metadata, maxsplit=1)[0]
    # The email parser is slow to import, and slow on a long description or licence.
    if b"requires-dist" not in headers.lower():
        return ()
    from packaging.metadata import parse_email

    lines = parse_email(headers.decode(errors="backslashreplace"))[0].get("requires_dist", ())
    return tuple(" ".join(line.split()) for line in lines)


def parse_requirements(lines: Iterable[str]) -> tuple[Requirement, ...]:
    """Old wheels have lines that today's grammar rejects; the rest of their requirements still count."""
    requirements = []
    for line in lines:
        if len(line) <= _MAX_REQUIREMENT_LENGTH:
            with suppress(InvalidRequirement, RecursionError):
                requirements.append(Requirement(line))
    return tuple(requirements)
