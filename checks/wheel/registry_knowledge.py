"""`checks/data/registries.toml` as typed values."""

from functools import cache

from checks.config import Table
from checks.knowledge import Globs, load_table


class Registry(Table, frozen=True):
    name: str
    symbols: Globs
    effect: str = ""
    text: str = ""
    package: str = ""
    fix: str = ""
    # The member that should hold it; only a repository's config knows that.
    owner: str = ""


class Knowledge(Table, frozen=True):
    not_registries: Globs
    per_library_namespaces: Globs
    variant_words: Globs
    plugin_names: Globs
    runtime_names: Globs
    registry: tuple[Registry, ...]


@cache
def knowledge() -> Knowledge:
    return load_table("registries", Knowledge)
