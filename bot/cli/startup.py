"""Imports msgspec, before anything else does, as if `typing_extensions` were not installed.

msgspec only takes names from it that `typing` has too, and it brings in `inspect`: a sixth of a command's start-up.
"""

import sys

if "typing_extensions" not in sys.modules:
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    try:
        import msgspec  # noqa: F401
    finally:
        del sys.modules["typing_extensions"]
