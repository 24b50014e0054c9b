"""`checks/data/hardware.toml` as typed values."""

from functools import cache

from checks.config import Table
from checks.knowledge import Globs, load_table


class Hardware(Table, frozen=True):
    cpu_variants: Globs
    gpus: dict[int, str]
    arm_gpus: dict[int, str]
    jetson_gpus: dict[int, str]


@cache
def hardware() -> Hardware:
    return load_table("hardware", Hardware)
