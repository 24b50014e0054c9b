"""What a wheel's file name promises."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from itertools import product

from msgspec import Struct
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from checks.wheel.facts import Format
from checks.wheel.read.limits import Unreadable


class System(StrEnum):
    GLIBC = "glibc"
    MUSL = "musl"
    MACOS = "macOS"
    WINDOWS = "Windows"
    ANY = "any"
    # Android, iOS, WebAssembly and the rest, whose loaders are not modelled.
    OTHER = "other"


_FORMATS = {System.GLIBC: Format.ELF, System.MUSL: Format.ELF, System.MACOS: Format.MACHO, System.WINDOWS: Format.PE}
_LEGACY_MANYLINUX = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
}
_SYSTEMS = {"manylinux": System.GLIBC, "musllinux": System.MUSL, "macosx": System.MACOS}
_VERSIONED_TAG = re.compile(r"(manylinux|musllinux|macosx)_(\d{1,4})_(\d{1,4})_(.+)")
_ARCHITECTURES = {
    "arm64": ("aarch64",),
    "amd64": ("x86_64",),
    "win32": ("i686",),
    "i386": ("i686",),
    "armv6l": ("armv7l",),
    "armv8l": ("armv7l",),
    "universal2": ("aarch64", "x86_64"),
    # Their other architectures run no Python 3 that is still in use.
    **dict.fromkeys(("intel", "universal", "fat64", "fat3"), ("x86_64",)),
}
_MAX_FILENAME = 255
_MAX_TAG_PARTS = 16


class Platform(Struct, frozen=True):
    """One system and architecture, at the oldest version that the wheel claims for them."""

    tag: str
    system: System
    architecture: str = ""
    # None if the tag promises none, as `linux_x86_64` does.
    floor: tuple[int, int] | None = None

    @property
    def format(self) -> Format | None:
        return _FORMATS.get(self.system)


class WheelName(Struct, frozen=True):
    project: str
    version: Version
    tags: frozenset[Tag]
    platforms: tuple[Platform, ...]

    @property
    def python(self) -> str:
        """The ABI of the one Python that the wheel is for, as in `cp313t`; empty if it serves many."""
        tag = min(self.tags, key=str)
        if tag.abi.startswith("abi3") or re.fullmatch(r"py\d*", tag.interpreter):
            return ""
        return tag.interpreter if tag.abi == "none" else tag.abi


@lru_cache(maxsize=1024)
def parse_filename(filename: str) -> WheelName:
    try:
        if len(filename) > _MAX_FILENAME:
            raise ValueError(filename)
        project, version, _, tags = parse_wheel_filename(filename)
    except ValueError as error:
        raise Unreadable("its name is not a wheel's, such as name-1.0-cp312-cp312-win_amd64.whl") from error
    oldest: dict[tuple[System, str], Platform] = {}
    claimed = [platform for tag in sorted({tag.platform for tag in tags}) for platform in _parse_platform(tag)]
    for platform in sorted(claimed, key=lambda platform: (platform.floor is None, platform.floor)):
        oldest.setdefault((platform.system, platform.architecture), platform)
    return WheelName(project, version, tags, tuple(oldest.values()))


def expand_tags(lines: Iterable[str]) -> set[tuple[str, ...]]:
    """The tags in these compressed tag sets, with manylinux's old names spelled the new way."""
    expanded: set[tuple[str, ...]] = set()
    for line in lines:
        parts = [part.split(".")[:_MAX_TAG_PARTS] for part in line.lower().split("-", 2)]
        expanded.update(product(*parts[:-1], map(_modern, parts[-1])))
    return expanded


def _modern(tag: str) -> str:
    prefix, separator, machine = tag.partition("_")
    return _LEGACY_MANYLINUX.get(prefix, prefix) + separator + machine


def _parse_platform(tag: str) -> list[Platform]:
    prefix, _, machine = tag.partition("_")
    floor = None
    if match := _VERSIONED_TAG.fullmatch(_modern(tag)):
        system, floor, machine = _SYSTEMS[match[1]], (int(match[2]), int(match[3])), match[4]
    elif prefix == "linux":
        system = System.GLIBC
    elif prefix in ("win", "win32"):
        system, machine = System.WINDOWS, machine or prefix
    else:
        return [Platform(tag, System.ANY if tag == "any" else System.OTHER)]
    return [Platform(tag, system, architecture, floor) for architecture in _ARCHITECTURES.get(machine, (machine,))]
