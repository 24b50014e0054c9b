"""The `${{ }}` expressions of workflows. What depends on the event or on another job stays unknown."""

import re
from collections import deque
from collections.abc import Callable, Mapping

from checks.source.recipes.documents import Node, Spelled, items, table

UNKNOWN = "${unknown}"

_MAX_TOKENS = 200
_MAX_TEXT = 100_000
_EMBEDDED = re.compile(r"\$\{\{((?:(?!\$\{\{).){0,2000}?)\}\}", re.DOTALL)
_TOKEN = re.compile(r"'(?:[^']|'')*'|[\w.-]+|&&|\|\||[=!]=|\S")
_FALSE = ("", "false", "0")
_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": str.__contains__,
    "startswith": str.startswith,
    "endswith": str.endswith,
    "==": str.__eq__,
    "!=": str.__ne__,
}

# By name: `matrix`, `env`, `inputs`, `runner`. A matrix that is listed is known whole, so what it lacks is empty.
Contexts = Mapping[str, Node]


def substitute(value: Spelled, contexts: Contexts) -> Spelled:
    if "${{" not in value:
        return value

    if (whole := _EMBEDDED.fullmatch(value)) and isinstance(passed := _evaluate(whole[1], contexts), Spelled):
        # Handed on unchanged, it keeps the place where it was spelled.
        return passed if passed.path else value.rewritten(passed)

    def evaluated(found: re.Match[str]) -> str:
        result = _evaluate(found[1], contexts)
        return UNKNOWN if result is None or len(result) > 1000 else result

    return value.rewritten(_EMBEDDED.sub(evaluated, value[:_MAX_TEXT]))


def holds(condition: str, contexts: Contexts) -> bool | None:
    result = _evaluate(condition.strip().removeprefix("${{").removesuffix("}}"), contexts)
    return None if result is None else result not in _FALSE


def _evaluate(expression: str, contexts: Contexts) -> str | None:
    tokens = deque(_TOKEN.findall(expression))
    if len(tokens) > _MAX_TOKENS:
        return None
    try:
        result = _Parser(tokens, contexts).either()
    except IndexError:
        return None
    return None if tokens or result is None or UNKNOWN in result else result


class _Parser:
    """Recursive descent. None is the unknown value, and running out of tokens raises IndexError."""

    def __init__(self, tokens: deque[str], contexts: Contexts) -> None:
        self._tokens = tokens
        self._contexts = dict(contexts)

    def either(self) -> str | None:
        left = self._both()
        while self._take("||"):
            right = self._both()
            left = right if left in _FALSE else left
        return left

    def _both(self) -> str | None:
        left = self._comparison()
        while self._take("&&"):
            right = self._comparison()
            if left not in _FALSE:
                left = right if left is not None or right in _FALSE else None
        return left

    def _comparison(self) -> str | None:
        left = self._operand()
        return _call(operator, [left, self._operand()]) if (operator := self._take("==", "!=")) else left

    def _operand(self) -> str | None:
        token = self._tokens.popleft()
        if token == "!":
            inner = self._operand()
            return None if inner is None else str(inner in _FALSE).lower()
        if token == "(":
            inner = self.either()
            return inner if self._take(")") else None
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if self._take("("):
            arguments = []
            while not self._take(")"):
                arguments.append(self.either())
                self._take(",")
            return _call(token.lower(), arguments)
        if token in ("true", "false", "null") or token[0].isdigit():
            return "" if token == "null" else token
        return self._look_up(token)

    def _look_up(self, name: str) -> str | None:
        *outer, last = name.split(".")
        node = table(self._contexts, *outer).get(last)
        while self._take("["):
            index = self.either() or ""
            self._take("]")
            node = items(node)[int(index)] if re.fullmatch("[0-9]{1,4}", index) else table(node).get(index)
        if node is None and outer[:1] == ["matrix"] and "matrix" in self._contexts:
            return ""
        return node if isinstance(node, str) and UNKNOWN not in node and "${{" not in node else None

    def _take(self, *texts: str) -> str | None:
        return self._tokens.popleft() if self._tokens and self._tokens[0] in texts else None


def _call(function: str, arguments: list[str | None]) -> str | None:
    known = [argument for argument in arguments if argument is not None]
    if len(known) < len(arguments) or not known:
        return None
    if function == "format":
        values = {str(position): value for position, value in enumerate(known[1:])}
        return re.sub(r"\{(\d+)\}", lambda found: values.get(found[1], ""), known[0][:200])[:1001]
    if function in _TESTS and len(known) == 2:
        return str(_TESTS[function](known[0].lower(), known[1].lower())).lower()
    return None
