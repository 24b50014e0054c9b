"""What is searched for in a file's bytes while they are inflated. Each class is a sink for `Image.stream`."""

import re

from stringzilla import find

from checks.wheel import limits

# Whether an extension knows NumPy 2's layout shows in the module that it asks for the C API.
_NUMPY = re.compile(rb"numpy\._?core")


class NumpyModules:
    def __init__(self) -> None:
        self._found: set[bytes] = set()

    def __call__(self, _offset: int, piece: bytes) -> None:
        # `find` is many times as fast as a pattern, and most pieces have no hit.
        if (first := find(piece, b"numpy.")) >= 0:
            self._found.update(_NUMPY.findall(piece, first))

    def names(self) -> tuple[str, ...]:
        return tuple(sorted(name.decode() for name in self._found))


class Occurrences:
    """The first offsets at which these bytes stand."""

    def __init__(self, needle: bytes) -> None:
        self._needle = needle
        self.offsets: set[int] = set()

    def __call__(self, offset: int, piece: bytes) -> None:
        at = -1
        while len(self.offsets) < limits.MAX_RECORDS and (at := find(piece, self._needle, at + 1)) >= 0:
            self.offsets.add(offset + at)
