"""Commands as they are written: which functions a file defines, and how evaluation comes to a command."""

from collections.abc import Iterable

from msgspec.structs import replace

from checks.source.cmake.graph import Call, Graph, Role
from checks.source.cmake.syntax.lexer import Command, Script

_NEVER = ("0", "FALSE", "OFF")


def definitions_in(scripts: Iterable[Script]) -> dict[str, Command]:
    """The first `function` or `macro` of each name, in lower case and as written."""
    found: dict[str, Command] = {}
    for script in scripts:
        for command in script.commands:
            if command.name in ("function", "macro") and command.arguments:
                found.setdefault(command.arguments[0].strip('"').lower(), command)
    return found


def text_of(command: Command) -> str:
    """Without comments and layout."""
    return " ".join((command.name, *command.arguments))


def name_offset(command: Command) -> int:
    return len(command.script.code[: command.start - 1].rstrip(" \t")) - len(command.name)


def written_name(command: Command) -> str:
    start = name_offset(command)
    return command.script.code[start : start + len(command.name)]


def calls_at(graph: Graph, command: Command) -> list[Call]:
    """Its evaluations. If the evaluator records none, one without arguments that stands for reaching its file."""
    if evaluated := [call for call in graph.calls_of(command.name) if call.command is command]:
        return evaluated
    context = graph.reached[command.path]
    return [Call(command.name, (), command, replace(context, branches=(*context.branches, *command.branches)))]


def surely_runs(call: Call) -> bool:
    """Whether some configuration of a project comes to one of `calls_at`."""
    if call.project.role is not Role.PROJECT or any(branch.condition in _NEVER for branch in call.context.branches):
        return False
    earlier = [each.name for each in call.command.script.commands if each.start < call.command.start]
    in_body = any(earlier.count(opener) > earlier.count(f"end{opener}") for opener in ("function", "macro"))
    return bool(call.args) or not in_body
