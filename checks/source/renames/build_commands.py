"""Tells whether a word in a script is a target that the script asks a build tool for."""

import re
from enum import Enum

from checks.source.renames.search import Occurrence


class Asker(Enum):
    CMAKE = "cmake --build"
    NINJA = "ninja"
    MAKE = "make"
    # A list of targets in a preset, `pyproject.toml` or Gradle.
    SETTING = "the build"


_BUILT_IN = frozenset({"all", "clean", "help", "install", "package", "test"})
_CONTINUATION = re.compile(r"[\\`^]\r?\n|\r?\n(?=\s*-{1,2}\w)")
_NAMES = r"""(?:[\w${}.:+][\w${}.:+-]*[ \t"',]+)*$"""
_TARGET_FLAG = re.compile(rf"""(?<![\w-])(?P<flag>--target|-t)[ \t"',=]+{_NAMES}""")
_TOOL = re.compile(r"--build\b|\b(?:cargo|rustup|docker|podman|pip3?|clang|npm|buck2?|bazel|xcodebuild|dotnet)\b")
_NATIVE_TOOL = re.compile(
    r"""(?:^\s*|[;&|(]\s*|run:\s+|RUN\s+|\$\s)(?P<tool>ninja|make)\s+"""
    r"""(?:(?:-[Cfjlk]\s+[^\s;&|]+|(?!-[Cf]\s)[^\s;&|>]+)\s+)*$"""
)
_TARGET_LIST = re.compile(
    r"""\b(?:cmake_|build_)?targets"?\s*(?:[:=]|\+=)?\s*[\[(]?\s*(?:["'][^"'\n]*["'],\s*)*["']$"""
)
_SETTINGS_FILES = ("Presets.json", "pyproject.toml", ".gradle", ".gradle.kts")
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+|local\s+)?(\w+)(?:=|:\s+|\s*:?=\s*)["']?(?:[\w.+-]+ )*$""")
_MAX_VARIABLE_USES = 20


def asker(word: Occurrence) -> Asker | None:
    if word.name in _BUILT_IN or word.right.startswith(("/", "=")) or word.left.endswith("/"):
        return None
    if found := _direct_asker(word):
        return found
    if assignment := _ASSIGNMENT.match(word.left):
        uses = re.finditer(rf"\$(?:\{{\{{ *\w+\.|[{{(])?{assignment[1]}\b", word.file.text)
        for use, _ in zip(uses, range(_MAX_VARIABLE_USES), strict=False):
            if found := _direct_asker(Occurrence(use[0], word.file, use.start())):
                return found
    return None


def _direct_asker(word: Occurrence) -> Asker | None:
    path = word.file.path
    if path.endswith(_SETTINGS_FILES) and _TARGET_LIST.search(word.lead):
        return Asker.SETTING
    if not ("-t" in word.lead or "ninja" in word.lead or "make" in word.lead.replace("cmake", "")):
        return None
    in_python = path.endswith(".py")
    lead = re.sub(r",\s*\n", ", ", word.lead) if in_python else _CONTINUATION.sub(" ", word.lead)
    command = lead.rpartition("\n")[2]
    if "-t" in command and (flag := _TARGET_FLAG.search(command)):
        tools = _TOOL.findall(command, 0, flag.start())
        if tools[-1:] == ["--build"]:
            return Asker.CMAKE
        # Arguments that are gathered in a list first, and handed to `cmake --build` elsewhere.
        gathered = not tools and flag["flag"] == "--target" and "=" in command[: flag.start()]
        listed = in_python and not tools and flag["flag"] == "--target"
        return Asker.CMAKE if (gathered or listed) and "cmake" in word.file.text.lower() else None
    native = _NATIVE_TOOL.search(command) if "make" in command or "ninja" in command else None
    return Asker(native["tool"]) if native and not in_python else None
