"""`checks/data/clashes.toml` as typed values."""

from functools import cache

from checks.config import Table
from checks.knowledge import Globs, load_table


class UnstablePackage(Table, frozen=True):
    series: int
    libraries: Globs
    namespaces: Globs


class Knowledge(Table, frozen=True):
    system_runtimes: Globs
    openmp_runtimes: Globs
    torch_openmp: str
    common_libraries: Globs
    stray_files: Globs
    numbered_as_soname: Globs
    stable_libraries: Globs
    unstable: dict[str, UnstablePackage]


@cache
def knowledge() -> Knowledge:
    return load_table("clashes", Knowledge)
