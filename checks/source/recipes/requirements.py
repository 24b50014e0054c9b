"""What pip would be asked to install by a requirements file or a `pyproject.toml`."""

import re
from dataclasses import dataclass, field
from posixpath import dirname, join, normpath

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from checks.source.recipes.documents import Spelled, strings, table
from checks.source.recipes.reader import Reader
from checks.source.recipes.shell import commands

_OPTION = re.compile(r"(--[\w-]+|-\w)[= ]*(\S*)")
_OTHER_INDEX = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--no-index")
_LOCATION = re.compile(r"[./~]|[\w+]+://|\S+\.(?:whl|zip|tar\.gz)\b|[\w-]+/")


@dataclass
class Install:
    requirements: dict[Requirement, Spelled] = field(default_factory=dict)
    constraints: list[Requirement] = field(default_factory=list)
    # Canonical names, or `:all:`.
    prefer_binary: set[str] = field(default_factory=set)
    built_on_purpose: set[str] = field(default_factory=set)
    # The file names a further source of packages, which is never asked.
    other_index: bool = False
    # Lines that pip may understand and we do not follow, with the reason.
    skipped: dict[Spelled, str] = field(default_factory=dict)
    files: set[str] = field(default_factory=set)


def read_install(reader: Reader, path: str) -> Install:
    install = Install()
    if path.endswith(".toml"):
        for text in strings(table(reader.toml(path), "project").get("dependencies")):
            _add(install, text, constraint=False)
        return install
    pending = [(path, False)]
    while pending:
        path, constraint = pending.pop()
        if path not in install.files:
            install.files.add(path)
            for line in commands(Spelled(reader.text(path), path, 1)):
                if option := _OPTION.match(line.strip()):
                    pending += _apply(install, reader, line, option[1], option[2], constraint)
                else:
                    _add(install, line, constraint=constraint)
    return install


def _apply(
    install: Install, reader: Reader, line: Spelled, option: str, value: str, constraint: bool
) -> list[tuple[str, bool]]:
    """Take note of an option, and return the file that it brings in, with whether that holds constraints."""
    names = {name if name == ":all:" else canonicalize_name(name) for name in value.split(",")}
    if option in ("-r", "--requirement", "-c", "--constraint"):
        path = normpath(join(dirname(line.path), value))
        if path in reader.files:
            return [(path, constraint or option.lstrip("-")[0] == "c")]
        install.skipped[line] = "the file that it includes is not in the repository"
    elif option in _OTHER_INDEX:
        install.other_index = True
    elif option in ("--prefer-binary", "--only-binary"):
        install.prefer_binary |= names if value else {":all:"}
    elif option == "--no-binary":
        install.built_on_purpose |= names
    return []


def _add(install: Install, line: Spelled, *, constraint: bool) -> None:
    text = line.partition(" --")[0].strip()
    if _LOCATION.match(text):
        install.skipped[line] = "it names a path or a URL, which is never followed"
        return
    try:
        requirement = Requirement(text)
    except (InvalidRequirement, RecursionError):
        install.skipped[line] = "it is not a valid requirement"
        return
    if constraint:
        install.constraints.append(requirement)
    else:
        install.requirements.setdefault(requirement, line)
