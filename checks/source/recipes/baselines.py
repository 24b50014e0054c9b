"""The C library that an image has, or that a platform tag allows."""

import re
from typing import NamedTuple

from checks.source.knowledge import knowledge
from checks.source.recipes.documents import Spelled

_POLICY = re.compile(r"manylinux[_-]?(?:2_(\d{1,2})|(2010|2014|1))(?!\d)|musllinux_1_(\d)")
_ARCHITECTURE = re.compile(r"x86_64|aarch64|i686|ppc64le|s390x|armv7l|riscv64|amd64|arm64")
_ALIASES = {"amd64": "x86_64", "arm64": "aarch64"}


class Libc(NamedTuple):
    # The version of glibc 2, or of musl 1.
    minor: int
    musl: bool
    # Empty if the name does not say.
    architecture: str
    # The whole name, and the part of it that gave the version.
    name: Spelled
    sign: str

    @property
    def library(self) -> str:
        return f"musl 1.{self.minor}" if self.musl else f"glibc 2.{self.minor}"

    @property
    def policy(self) -> str:
        if self.musl:
            return f"musllinux_1_{self.minor}"
        legacy = (f"manylinux{year}" for year, minor in knowledge().legacy_manylinux.items() if minor == self.minor)
        return next(legacy, f"manylinux_2_{self.minor}")

    def comparable(self, other: "Libc") -> bool:
        return self.musl == other.musl and len({self.architecture, other.architecture} - {""}) < 2


def of_policy(name: Spelled) -> Libc | None:
    """For a platform tag, or an image that is named after one."""
    found = _POLICY.search(name)
    if found is None:
        return None
    minor = knowledge().legacy_manylinux[found[2]] if found[2] else int(found[1] or found[3])
    return Libc(minor, bool(found[3]), _architecture(name), name, found[0])


def of_image(name: Spelled) -> Libc | None:
    if policy := of_policy(name):
        return policy
    for pattern, minor in knowledge().image_glibc.items():
        if found := re.search(pattern, name):
            return Libc(minor, False, _architecture(name), name, found[0])
    return None


def _architecture(name: str) -> str:
    found = _ARCHITECTURE.search(name)
    return _ALIASES.get(found[0], found[0]) if found else ""
