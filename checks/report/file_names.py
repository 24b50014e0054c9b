"""Short names for the members of wheels."""

import re
from collections import Counter
from collections.abc import Iterable

# A path this short is easier to recognise whole.
_SHORT_ENOUGH = 24
_MODULE_SUFFIX = re.compile(r"\.(?:cpython-|cp\d|pypy|graalpy|abi3)[^/]*$")


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """The file's name without an ABI tag, and with as many folders as tell it from the others."""
    modules = {path: _MODULE_SUFFIX.sub("", path) for path in paths}
    endings = Counter(ending for module in set(modules.values()) for ending in _endings(module))
    return {
        path: path if len(path) <= _SHORT_ENOUGH else next((e for e in _endings(module) if endings[e] == 1), module)
        for path, module in modules.items()
    }


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]
