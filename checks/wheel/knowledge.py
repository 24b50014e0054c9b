"""`checks/data/wheel.toml` as typed values."""

from functools import cache

from checks.config import Table
from checks.knowledge import Globs, load_table


class Torch(Table, frozen=True):
    cpu: Globs
    gpu: Globs
    bundled: Globs
    install_names: tuple[str, ...]


class NvidiaComponent(Table, frozen=True):
    # Its libraries, by the major version of CUDA.
    cuda: dict[int, Globs]
    extra: str = ""
    needs: tuple[str, ...] = ()
    # Whether a CUDA build of torch brings it.
    with_torch: bool = True


class Knowledge(Table, frozen=True):
    build_directories: tuple[str, ...]
    drivers: Globs
    redistributable: Globs
    dyld_fallback: tuple[str, ...]
    system: dict[str, Globs]
    windows: dict[str, str]
    torch: Torch
    nvidia_unsuffixed_from: int
    nvidia: dict[str, NvidiaComponent]


@cache
def knowledge() -> Knowledge:
    return load_table("wheel", Knowledge)
