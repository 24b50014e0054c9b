"""Follows shell code far enough to see in which image `auditwheel repair` runs, and with which tag."""

import re
from collections.abc import Iterator, Mapping
from posixpath import dirname, join, normpath
from typing import NamedTuple

from checks.source.recipes.baselines import Libc, of_image, of_policy
from checks.source.recipes.documents import Spelled
from checks.source.recipes.files import is_shell_script, wheel_likeness
from checks.source.recipes.reader import Reader

_MAX_VALUES = 8
_MAX_COMMAND = 4000
_MAX_NESTING = 3
_MAX_FOLDERS = 12
_COMMENT = re.compile(r"(?:^|\s)#.*")
_WORD = re.compile(r"""[^\s"';&|()]+""")
_ASSIGNMENT = re.compile(r"""(?<![^\s;("'])([A-Za-z_]\w*)=("[^"]*"|'[^']*'|[^\s;"']*)""")
_VARIABLE = re.compile(r"\$(?:(\d|\w+)|\{(\w+)(?::?[-=]([^}]*))?\})")
_REPAIR = re.compile(r"""auditwheel\w*\}?"?(?: +-\S+)* +repair\b([^;&|]*)""", re.IGNORECASE)
_PLATFORM = re.compile(r"""--plat[= ]+["']?([^\s"']+)""")
_CONTAINER = re.compile(r"\b(?:docker|podman)[ _-](?:container )?(?:run|exec|create)\b")
_WORTH_FOLLOWING = re.compile(r"auditwheel|AUDITWHEEL|manylinux|musllinux|(?:wheel|repair)[\w/-]{0,60}\.sh|zig|sysroot")
_MESSAGE = re.compile(r"\s*(?:echo|printf)\b[^;&|]*$")
# The compiler brings a C library of its own, so the image's says nothing.
_OWN_LIBC = re.compile(r"\bzig|sysroot|crossenv|crosstool", re.IGNORECASE)


class Builder(NamedTuple):
    """What a wheel is compiled in."""

    # None if something else than the surroundings compiles it, and we cannot tell what.
    image: Libc | None
    certain: bool = False
    # How messages call the image.
    noun: str = "image"


class Repair(NamedTuple):
    tag: Libc
    builder: Builder


class Shell:
    """Takes every branch: a variable has each value that the code gives it."""

    def __init__(self, reader: Reader, builder: Builder) -> None:
        self.builder = builder
        self._reader = reader
        self._cross_compiles = False

    def notice(self, setup: str) -> None:
        """Take note of code or settings that may bring a C library of their own."""
        self._cross_compiles |= _OWN_LIBC.search(setup) is not None

    def run(self, code: Spelled, env: Mapping[str, Spelled], depth: int = 0) -> Iterator[Repair]:
        variables = {name: [value] for name, value in env.items()}
        assigned: set[str] = set()
        for command in commands(code):
            if not self._reader.spend(1, code.path):
                return
            if _MESSAGE.match(command):
                continue
            self.notice(command)
            for name, text in _ASSIGNMENT.findall(command):
                values = [command.rewritten(value) for value in expand(text.strip("\"'"), variables)]
                variables[name] = [*(variables[name] if name in assigned else ()), *values][:_MAX_VALUES]
                assigned.add(name)
            if _CONTAINER.search(command):
                image = _image(command, variables)
                self.builder = Builder(image, certain=True)
                yield from self._repairs(command, variables, depth)
                # What a later command repairs was most likely built in that container.
                self.builder = Builder(image)
            else:
                yield from self._repairs(command, variables, depth)

    def _repairs(self, command: Spelled, variables: Mapping[str, list[Spelled]], depth: int) -> Iterator[Repair]:
        for arguments in _REPAIR.findall(command):
            asked = _PLATFORM.search(arguments)
            names = [command.rewritten(name) for name in expand(asked[1], variables)] if asked else []
            tags = list(filter(None, map(of_policy, names or variables.get("AUDITWHEEL_PLAT", []))))
            # Of the values that branches give, the most lenient: the image may be chosen in the same branches.
            newest = {tag.architecture: tag for tag in sorted(tags)}
            yield from (Repair(tag, self.builder) for tag in newest.values() if not self._cross_compiles)
        words = _WORD.findall(command) if "sh" in command and depth < _MAX_NESTING else []
        for position, word in enumerate(words):
            if script := self._script(word, command.path):
                arguments = {str(n): expand(text, variables) for n, text in enumerate(words[position + 1 :][:9], 1)}
                env = {name: values[0] for name, values in variables.items() if len(values) == 1}
                env |= {name: command.rewritten(values[0]) for name, values in arguments.items() if len(values) == 1}
                yield from self.run(Spelled(self._reader.text(script), script, 1), env, depth + 1)

    def _script(self, word: str, caller: str) -> str | None:
        """The repository's script that a word names, under whatever folder the checkout is mounted."""
        if not is_shell_script(word):
            return None
        parts = word.split("/")[-_MAX_FOLDERS:]
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        paths = (normpath(join(folder, tail)) for tail in tails for folder in ("", dirname(caller)))
        path = next((path for path in paths if path in self._reader.files and path != caller), None)
        in_builder = self.builder.certain and self.builder.image and of_policy(self.builder.image.name)
        if path and (in_builder or path in self._reader.texts or wheel_likeness(path) == 2):
            return path if self._reader.mentions(path, _WORTH_FOLLOWING) else None
        return None


def commands(code: Spelled) -> Iterator[Spelled]:
    """Logical lines without comments. A container's command may run on over the lines of a quoted script."""
    text, start = "", 0
    for number, line in enumerate(code.split("\n")):
        if text and line.lstrip().startswith("#"):
            continue
        start = start if text else number
        text = (text + _COMMENT.sub("", line).rstrip())[:_MAX_COMMAND]
        if text.endswith("\\"):
            text = f"{text[:-1]} "
        elif (text.count('"') % 2 or text.count("'") % 2) and len(text) < _MAX_COMMAND and _CONTAINER.search(text):
            text += " ; "
        elif text:
            yield code.rewritten(text, start)
            text = ""
    if text:
        yield code.rewritten(text, start)


def expand(text: str, variables: Mapping[str, list[Spelled]]) -> list[str]:
    """The values that the text may have. A variable that is not known stays as it is written."""
    results, position = [""], 0
    for found in _VARIABLE.finditer(text):
        values = [*variables.get(found[1] or found[2], ())] or [Spelled(found[3] or found[0])]
        literal, position = text[position : found.start()], found.end()
        results = [f"{start}{literal}{value}"[:_MAX_COMMAND] for start in results for value in values][:_MAX_VALUES]
    return [start + text[position:] for start in results]


def _image(command: Spelled, variables: Mapping[str, list[Spelled]]) -> Libc | None:
    before_repair = _PLATFORM.sub("", _ASSIGNMENT.sub("", re.sub(r"(?:--name|-v|--volume|-w)[= ]\S+", "", command)))
    for word in _WORD.findall(before_repair):
        names = [name for name in expand(word, variables) if not name.endswith((".whl", ".sh"))]
        if images := list(filter(None, (of_image(command.rewritten(name)) for name in names))):
            return min(images)
        if is_shell_script(word) or word in ("bash", "sh"):
            break
    return None
