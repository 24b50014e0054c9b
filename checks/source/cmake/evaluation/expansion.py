"""Turns written arguments into words: quotes, escapes, lists and `${VARIABLE}` references."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast

from msgspec import Struct

from checks.source.cmake.evaluation.scope import Scope
from checks.source.cmake.syntax.lexer import Command
from checks.source.cmake.words import (
    MAX_LIST,
    MAX_OPTIONS,
    MAX_TEXT,
    OVERFLOW,
    Value,
    Word,
    as_list,
    every_option,
    one_of,
)

_MAX_NESTING = 16
_MAX_PARTS = 64
_SYNTAX = re.compile(r"(\\\r\n|\\.|\$(?:ENV|CACHE)?\{|\})", re.DOTALL)
_is_special = re.compile(r'[$"\\;\[]').search
_is_plain_quoted = re.compile(r'"([^$\\]*)"').fullmatch
_sole_reference = re.compile(r'("?)\$\{([\w./+-]+)\}\1').fullmatch
_BRACKET = re.compile(r"\[(=*)\[\r?\n?(.*)\]\1\]", re.DOTALL)
_PLACEHOLDER = re.compile(r"@(\w+)@")
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\\n": "", "\\\r\n": "", "\\;": ","}
# CMake itself sets these, so a use is spelled where it stands.
_is_automatic = re.compile(r"(?:CMAKE_)?PROJECT_NAME|.*_(?:SOURCE|BINARY)_DIR|CMAKE_CURRENT_LIST_DIR").fullmatch
_is_name = re.compile(r"[\w:.+-]+").fullmatch

# Text, and the pieces of the names of variables.
Pieces = tuple["str | Pieces", ...]


class _Reference(Struct):
    """An argument that is just `${NAME}`."""

    name: str
    quoted: bool
    unset: Word


class _Text(Struct):
    """An argument with references in it, wherever it is written."""

    pieces: Pieces
    quoted: bool
    # Unless references are nested: the text with a `%s` for each, and their names.
    pattern: str | None
    names: tuple[str, ...]


class _Template(Struct):
    text: _Text
    index: int


def expand(command: Command, scope: Scope) -> tuple[Word, ...]:
    template: Any = command.template
    if template is None:
        template = command.template = _compile(command)
    if type(template) is tuple:
        return template
    words: list[Word] = []
    for argument in template:
        if type(argument) is Word:
            words.append(argument)
        elif type(argument) is _Reference:
            name = argument.name
            value = scope.values.get(name)
            if value is None or name in scope.macro_arguments:
                value = _lookup(name, scope)
            if value is None:
                words.append(argument.unset)
            elif argument.quoted and len(value) != 1:
                words.append(_joined(value, argument.unset))
            elif len(words) < MAX_LIST:
                words += value
            else:
                words.append(argument.unset.derive(OVERFLOW))
        elif type(argument) is _Template:
            word = _fill_simply(argument, command, scope) or _fill(argument, command, scope)
            if argument.text.quoted or (word.text and not word.others and ";" not in word.text):
                words.append(word)
            else:
                words += as_list((word,))
    return tuple(words)


def fixed_words(command: Command) -> Sequence[Word]:
    """The words that are the very same objects in every expansion of the command."""
    template: Any = command.template
    if template is None:
        template = command.template = _compile(command)
    if type(template) is tuple:
        return template
    return [each if type(each) is Word else each.unset for each in template if type(each) is not _Template]


def _lookup(name: str, scope: Scope) -> Value | None:
    if name in scope.macro_arguments:
        return scope.macro_arguments[name]
    value = scope.values.get(name)
    return scope.cache.get(name) if value is None else value


def _joined(value: Value, place: Word) -> Word:
    items = every_option(value)
    text = ";".join([word.text for word in items])
    if len(text) > MAX_TEXT * 100:
        return place.derive(OVERFLOW)
    return Word(text, place.command, place.index, tuple(items), (), all(word.certain for word in value))


def _compile(command: Command) -> "tuple[Word, ...] | list[Word | _Reference | _Template]":
    """A tuple of words if the arguments are the same every time."""
    compiled: list[Word | _Reference | _Template] = []
    constant = True
    configured = command.script.path.endswith(".in")
    for index, written in enumerate(command.arguments):
        if configured:
            written = _PLACEHOLDER.sub(r"${\1}", written)
        if written.isidentifier() or not _is_special(written):
            compiled.append(Word(written, command, index))
        elif written[-1] in '}"' and (sole := _sole_reference(written)) and not _is_automatic(sole[2]):
            unset = Word("${" + sole[2] + "}", command, index, (), (), False)
            compiled.append(_Reference(sole[2], bool(sole[1]), unset))
            constant = False
        elif plain := _is_plain_quoted(written):
            compiled.append(Word(plain[1], command, index))
        elif written[0] == "[" and (bracket := _BRACKET.fullmatch(written)):
            compiled.append(Word(bracket[2], command, index))
        else:
            text = _parse(written)
            if text.names or text.pattern is None:
                compiled.append(_Template(text, index))
                constant = False
            else:
                word = Word(text.pattern % (), command, index)
                compiled += (word,) if text.quoted else as_list((word,))
    return cast("tuple[Word, ...]", tuple(compiled)) if constant else compiled


def _pieces(text: str) -> Pieces:
    stack: list[list[str | Pieces]] = [[]]
    for position, token in enumerate(_SYNTAX.split(text)):
        if not position % 2:
            if token:
                stack[-1].append(token)
        elif token[0] == "\\":
            stack[-1].append(_ESCAPES.get(token, token[1:]))
        elif token != "}" and len(stack) <= _MAX_NESTING:
            stack.append(["ENV:"] if token == "$ENV{" else [])
        elif token == "}" and len(stack) > 1:
            name = tuple(stack.pop())
            stack[-1].append(name)
        else:
            stack[-1].append(token)
    return tuple(stack[0]) if len(stack) == 1 else (text,)


@lru_cache(maxsize=4096)
def _parse(written: str) -> _Text:
    quoted = written[0] == '"'
    pieces = _pieces(written[1:-1] if quoted else written)
    references = [piece for piece in pieces if not isinstance(piece, str)]
    names = tuple(piece[0] for piece in references if len(piece) == 1 and isinstance(piece[0], str))
    pattern = "".join([piece.replace("%", "%%") if isinstance(piece, str) else "%s" for piece in pieces])
    return _Text(pieces, quoted, pattern if len(names) == len(references) else None, names)


def _fill_simply(template: _Template, command: Command, scope: Scope) -> Word | None:
    """The usual case of `_fill`, done quickly: each variable is unset, a list, or one word with no choice."""
    if (pattern := template.text.pattern) is None:
        return None
    texts, used, bound, certain = [], [], [], True
    for name in template.text.names:
        value = _lookup(name, scope)
        if value is None:
            texts.append("${" + name + "}")
        elif len(value) != 1:
            items = every_option(value)
            texts.append(";".join([word.text for word in items]))
            used += items
            certain = certain and all(word.certain for word in items)
        elif (word := value[0]).others or word.optional:
            return None
        else:
            texts.append(word.text)
            used.append(word)
            certain &= word.certain
            if name in scope.parameters or name in scope.macro_arguments:
                bound.append(word)
    text = pattern % tuple(texts)
    if len(text) > MAX_TEXT:
        return None
    command, index = _spelling(text, bound, command, template.index) if bound else (command, template.index)
    return Word(text, command, index, _with_parts(used), (), certain and "${" not in text)


def _spelling(text: str, bound: list[Word], command: Command, index: int) -> tuple[Command, int]:
    """A name built from a wrapper's argument is spelled where the wrapper is called."""
    return (bound[0].command, bound[0].index) if len(bound) == 1 and _is_name(text) else (command, index)


def _with_parts(used: list[Word]) -> tuple[Word, ...]:
    if len(used) == 1:
        return (used[0], *used[0].parts[:_MAX_PARTS])
    parts: list[Word] = []
    for word in used[:8]:
        parts += word.parts
    return (*used, *parts[:_MAX_PARTS])


def _fill(template: _Template, command: Command, scope: Scope) -> Word:
    used: list[Word] = []
    bound: list[Word] = []
    texts = _texts(template.text.pieces, scope, used, bound)
    command, index = _spelling(texts[0], bound, command, template.index)
    parts = _with_parts(used)
    if len(texts) == 1:
        certain = "${" not in texts[0] and all(word.certain for word in used)
        return Word(texts[0], command, index, parts, (), certain)
    return one_of([Word(text, command, index, parts) for text in texts])


def _texts(pieces: Pieces, scope: Scope, used: list[Word], bound: list[Word]) -> list[str]:
    """Every text that the pieces can make. Adds the substituted words to `used`, and parameters also to `bound`."""
    texts, longest = [""], 0
    # What follows the last choice, and so is the same in each text.
    ending = ""
    for piece in pieces:
        if isinstance(piece, str):
            options = [piece]
        elif len(piece) == 1 and isinstance(piece[0], str):
            options = _texts_of_variable(piece[0], scope, used, bound)
        else:
            names = _texts(piece, scope, [], [])
            options = [text for name in names for text in _texts_of_variable(name, scope, used, bound)]
        if len(options) == 1:
            ending += options[0]
        else:
            texts = list({text + ending + option: None for text in texts for option in options[: MAX_OPTIONS + 1]})
            del texts[MAX_OPTIONS + 1 :]
            ending, longest = "", max(map(len, texts))
        if longest + len(ending) > MAX_TEXT:
            return [OVERFLOW]
    return [text + ending for text in texts]


def _texts_of_variable(name: str, scope: Scope, used: list[Word], bound: list[Word]) -> list[str]:
    value = _lookup(name, scope)
    if value is None:
        return ["${" + name + "}"]
    if len(value) != 1:
        items = every_option(value)
        used += items
        return [";".join([word.text for word in items])]
    word = value[0]
    if name in scope.parameters or name in scope.macro_arguments:
        bound.append(word)
    if word.certain:
        used.append(word)
        return [word.text]
    used += word.options
    texts = [option.text for option in word.options]
    # A folder that only some branches set is nearly always a default, so it is not taken to be empty.
    return [*texts, ""] if word.optional and not word.text.startswith("/") else texts
