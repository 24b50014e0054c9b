"""When each symbol of CPython's C interface became stable, and when it came to exist."""

from functools import cache

from checks.knowledge import load_table

Version = tuple[int, int]


@cache
def _stable() -> dict[str, Version]:
    import abi3info  # type: ignore[import-untyped]

    versions = [(one.symbol.name, one.added) for one in abi3info.FUNCTIONS.values()]
    versions += [(one.symbol.name, one.added) for one in abi3info.DATAS.values()]
    return {name: (added.major, added.minor) for name, added in versions}


@cache
def _first_exports() -> dict[str, Version]:
    table = load_table("cpython_exports", dict[int, list[str]])
    return {name: (3, minor) for minor, names in table.items() for name in names}


def added_in(symbol: str) -> Version | None:
    """None if it is not part of the stable ABI."""
    return _stable().get(symbol)


def first_exported_in(symbol: str) -> Version:
    """3.0 unless some Python is known to lack it."""
    return _first_exports().get(symbol, (3, 0))
