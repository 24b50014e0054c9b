"""What is searched for in a file's constant data while it is inflated."""

import re

# Whether an extension knows NumPy 2's layout shows in the module that it asks for the C API.
_NUMPY = re.compile(rb"numpy\._?core")
_OVERLAP = len("numpy._core")


class NumpyModules:
    """Takes the pieces of a range in order."""

    def __init__(self) -> None:
        self._found: set[bytes] = set()
        self._tail = b""

    def __call__(self, piece: bytes) -> None:
        self._found.update(_NUMPY.findall(self._tail + piece[:_OVERLAP]))
        # `find` is several times as fast as a pattern, and most pieces have no hit.
        if (first := piece.find(b"numpy.")) >= 0:
            self._found.update(_NUMPY.findall(piece, first))
        self._tail = piece[-_OVERLAP:]

    def names(self) -> tuple[str, ...]:
        return tuple(sorted(name.decode() for name in self._found))
