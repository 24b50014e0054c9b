"""What a platform tag says. Wheels, the package index and build recipes all read tags here."""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct


class System(StrEnum):
    GLIBC = "glibc"
    MUSL = "musl"
    MACOS = "macOS"
    WINDOWS = "Windows"
    ANY = "any"
    # Android, iOS, WebAssembly and the rest, whose loaders are not modelled.
    OTHER = "other"


LEGACY_MANYLINUX = {"manylinux1": "manylinux_2_5", "manylinux2010": "manylinux_2_12", "manylinux2014": "manylinux_2_17"}
_TAG = re.compile(
    r"(manylinux|musllinux|macosx|ios)_(\d{1,4})_(\d{1,4})_(.+)|(android_\d+_|linux_|win_|win(?=32$))(.+)"
)
_FAMILIES = {"linux": "manylinux", "macosx": "macos", "win": "windows"}
_SYSTEMS = {
    "manylinux": System.GLIBC,
    "musllinux": System.MUSL,
    "macos": System.MACOS,
    "windows": System.WINDOWS,
    "any": System.ANY,
}
_FAT_MACOS = {
    "universal2": ("arm64", "x86_64"),
    # Their other architectures run no Python 3 that is still in use.
    **dict.fromkeys(("intel", "universal", "fat64", "fat3"), ("x86_64",)),
}
_ARCHITECTURES = {
    "arm64": "aarch64",
    "amd64": "x86_64",
    "32": "i686",
    "i386": "i686",
    "armv6l": "armv7l",
    "armv8l": "armv7l",
}
# A wheel's name has no space or bracket and no number for a platform, so those start what was added to a copy's name.
_COPY_ENDING = re.compile(r"(?:[ (].*|-\d+)?\.whl\Z", re.IGNORECASE)


class Platform(Struct, frozen=True):
    """One system and architecture that a tag claims."""

    tag: str
    system: System
    # manylinux, musllinux, macos, windows, android or ios; for any other, the whole tag.
    family: str
    # As tags spell it on that system: x86_64, aarch64, arm64, amd64, 32.
    machine: str = ""
    # As Linux tags spell it, on every system that is modelled.
    architecture: str = ""
    # The oldest version of the system. None if the tag promises none, as `linux_x86_64` does.
    floor: tuple[int, int] | None = None


class WheelTags(NamedTuple):
    """The last three parts of a wheel's name. Each may hold several tags, joined by dots."""

    python: str
    abi: str
    platform: str


@lru_cache(maxsize=1024)
def parse_platform(tag: str) -> tuple[Platform, ...]:
    """One for each architecture."""
    match = _TAG.fullmatch(modern_tag(tag))
    if match is None:
        return (Platform(tag, _SYSTEMS.get(tag, System.OTHER), tag),)
    prefix, machine = match[1] or match[5].partition("_")[0], match[4] or match[6]
    family = _FAMILIES.get(prefix, prefix)
    system = _SYSTEMS.get(family, System.OTHER)
    if system is System.OTHER:
        return (Platform(tag, system, family, machine),)
    floor = (int(match[2]), int(match[3])) if match[1] else None
    machines = _FAT_MACOS.get(machine, (machine,))
    return tuple(Platform(tag, system, family, one, architecture_of(one), floor) for one in machines)


def modern_tag(tag: str) -> str:
    """With manylinux's old names spelled the new way."""
    prefix, separator, machine = tag.partition("_")
    return LEGACY_MANYLINUX.get(prefix, prefix) + separator + machine


def architecture_of(machine: str) -> str:
    return _ARCHITECTURES.get(machine, machine)


def original_filename(filename: str) -> str:
    """`x.whl` for what a browser or a file manager made of it: `x (1).whl`, `x - Copy.whl`, `x-2.whl`, `x.WHL`."""
    return _COPY_ENDING.sub(".whl", filename)


def wheel_tags(filename: str) -> WheelTags:
    return WheelTags(*["py3", "none", "any", *original_filename(filename).removesuffix(".whl").split("-")][-3:])
