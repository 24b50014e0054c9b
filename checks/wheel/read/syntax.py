"""What Python's own parser says of a source file. Nothing is compiled or run."""

import ast
import re
import warnings
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate

from checks.wheel.limits import Unreadable

_DEFINITION = re.compile(rb"\n(?=def |class |@)")
_CATCHES_IMPORT_ERROR = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
# The tree takes about 100 times as much memory, and dense code 400 times.
_MAX_PARSED_BYTES = 256 * 1024


def required_imports(source: bytes, offset: int) -> tuple[int, set[int]]:
    """How far the file was parsed, and where the lines start that hold imports without which it fails."""
    part, tree = _parse_through(source, offset)
    starts = [len(BOM_UTF8) * part.startswith(BOM_UTF8), *accumulate(map(len, part.splitlines(keepends=True)))]
    return len(part), {starts[line - 1] for line in _required_lines(tree.body) if line <= len(starts)}


def _parse_through(source: bytes, offset: int) -> tuple[bytes, ast.Module]:
    """The file up to the first definition after `offset`. Imports come first, so that is usually a small part."""
    if cut := _DEFINITION.search(source, offset):
        # The cut may lie inside a string.
        with suppress(Unreadable):
            return source[: cut.end()], _parse(source[: cut.end()])
    return source, _parse(source)


def _parse(source: bytes) -> ast.Module:
    if len(source) > _MAX_PARSED_BYTES:
        raise Unreadable(f"it is over {_MAX_PARSED_BYTES // 1024} KiB, which is too large to parse")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except MemoryError as error:
        raise Unreadable("there is not enough memory to read it") from error
    except (SyntaxError, ValueError, RecursionError) as error:
        line = f" at line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        raise Unreadable(f"it does not parse as Python{line}") from error


def _required_lines(body: Iterable[ast.stmt]) -> Iterator[int]:
    """The lines of the imports without which the file cannot be imported."""
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield node.lineno
        elif isinstance(node, ast.Try | ast.If) and _always_counts(node):
            yield from _required_lines(node.body)


def _always_counts(node: ast.Try | ast.If) -> bool:
    return all(map(_lets_it_fail, node.handlers)) if isinstance(node, ast.Try) else _is_in_package_test(node.test)


def _lets_it_fail(handler: ast.ExceptHandler) -> bool:
    caught = {node.id for node in ast.walk(handler.type) if isinstance(node, ast.Name)} if handler.type else None
    is_raised = isinstance(handler.body[-1], ast.Raise)
    return is_raised or (caught is not None and caught.isdisjoint(_CATCHES_IMPORT_ERROR))


def _is_in_package_test(test: ast.expr) -> bool:
    """`if __package__ or "." in __name__`, as SWIG writes it."""
    first = test.values[0] if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or) else test
    return isinstance(first, ast.Name) and first.id == "__package__"
