"""`wrong-architecture`: a binary that the platform in the tag cannot load."""

import re
from collections.abc import Iterator

from checks.model import Finding, Severity, code
from checks.platform import System
from checks.rules.wheel_wording import failure
from checks.wheel.binary import Binary, Kind
from checks.wheel.filenames import stem
from checks.wheel.subjects.inspection import Inspection

_RULE = "wrong-architecture"
# A path that names a machine belongs to a collection from which Python code picks.
_NAMES_A_MACHINE = (
    r"(?i)(?<![a-z])(?:x86|x64|amd64|i[36]86|arm|aarch64|ppc|s390|riscv|win(?:32|64|dows)|linux|darwin|mac|osx|android)"
    r"|(?:32|64)(?:bits?)?(?![a-z0-9])"
)


def check(inspection: Inspection) -> Iterator[Finding]:
    installation = inspection.installation
    platform = installation.platform
    native = {binary.path for binary in installation.binaries}
    foreign = {binary.path: binary for binary in installation.wheel.binaries if binary.path not in native}
    twins = {stem(binary.path) for binary in installation.binaries}
    missed = {miss.name.lower() for miss in installation.linkage.misses if not miss.meant}
    if platform.system is System.ANY:
        yield from _not_pure(inspection, [binary for binary in foreign.values() if binary.kind is Kind.EXTENSION])
        return
    for binary in foreign.values():
        is_needed = binary.name.lower() in missed
        if not is_needed and (stem(binary.path) in twins or (native and _is_for_another_machine(binary))):
            continue
        is_stray = native and binary.format is not installation.format and binary.kind is not Kind.EXTENSION
        yield inspection.finding(
            _RULE,
            binary,
            Severity.WARNING if is_stray and not is_needed else Severity.ERROR,
            subject=platform.architecture,
            identity=platform.architecture,
            summary="A binary is built for another machine than the wheel's tag names",
            message=f"It is {binary.format} code for {binary.architecture}, but {code(platform.tag)} installs on "
            f"{platform.architecture} {platform.system} systems, where {failure(binary)}.",
            fix=f"Build it for {platform.architecture}, leave it out of this wheel, or correct the tag.",
        )
    if platform.system is System.MUSL:
        yield from _built_for_glibc(inspection)


def _is_for_another_machine(binary: Binary) -> bool:
    return binary.kind is not Kind.EXTENSION and re.search(_NAMES_A_MACHINE, binary.path.partition("/")[2]) is not None


def _not_pure(inspection: Inspection, extensions: list[Binary]) -> Iterator[Finding]:
    """Optional speed-ups and collections for every platform are common, so this is no error."""
    if len({(binary.format, binary.architecture) for binary in extensions}) == 1:
        for binary in extensions:
            yield inspection.finding(
                _RULE,
                binary,
                Severity.WARNING,
                subject="any",
                identity="any",
                summary="A wheel for any platform holds an extension module",
                message=f"It is {binary.format} code for {binary.architecture}, but pip installs the wheel everywhere.",
                fix="Give the wheel a platform tag.",
            )


def _built_for_glibc(inspection: Inspection) -> Iterator[Finding]:
    installation = inspection.installation
    for binary in installation.distinct:
        if any(group.library == "libc.so.6" for group in binary.imports):
            yield inspection.finding(
                _RULE,
                binary,
                Severity.ERROR if installation.is_essential([binary.path]) else Severity.WARNING,
                subject="glibc",
                identity="glibc",
                summary="A binary in a musllinux wheel is built for glibc",
                message=f"It links glibc's {code('libc.so.6')}. musl lacks some of its symbols and lays out others "
                "differently.",
                fix="Build it in a musllinux image.",
            )
