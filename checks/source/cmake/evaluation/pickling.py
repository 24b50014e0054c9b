"""Pickles the state of an evaluation between two processes that have parsed the same files.

Commands, blocks and words are compared by identity. So those that both processes have are sent as positions, and an
evaluation goes on exactly as if it had all run in one.
"""

import pickle
from collections.abc import Iterable
from io import BytesIO
from operator import getitem
from typing import Any

from checks.source.cmake.evaluation.expansion import fixed_words
from checks.source.cmake.syntax.blocks import Program
from checks.source.cmake.syntax.lexer import Command


def dumps(state: object, programs: Iterable[Program]) -> bytes:
    objects = _parsed_objects(programs)
    # `loads` gives the name `_parsed_objects` another meaning.
    recipes: dict[int, object] = {id(each): (_parsed_objects, (index,)) for index, each in enumerate(objects)}
    for command in objects:
        if type(command) is Command and command.template:
            words = _FixedWords(command)
            recipes.update((id(word), (getitem, (words, index))) for index, word in enumerate(fixed_words(command)))

    class Pickler(pickle.Pickler):
        def reducer_override(self, obj: object) -> Any:
            return recipes.get(id(obj), NotImplemented)

    Pickler(output := BytesIO()).dump(state)
    return output.getvalue()


def loads(data: bytes, programs: Iterable[Program]) -> Any:
    objects = _parsed_objects(programs)

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return objects.__getitem__ if found is _parsed_objects else found

    return Unpickler(BytesIO(data)).load()


class _FixedWords:
    """Unpickles as a command's fixed words, which are only worked out when first needed."""

    def __init__(self, command: Command) -> None:
        self._command = command

    def __reduce__(self) -> tuple[object, tuple[Command]]:
        return fixed_words, (self._command,)


def _parsed_objects(programs: Iterable[Program]) -> list[object]:
    return [
        each for program in programs for each in (program, program.script, *program.script.commands, *program.parts)
    ]
