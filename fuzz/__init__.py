"""Atheris targets for the readers that we wrote. CONTRIBUTING.md says how to run them."""

import sys
from collections.abc import Callable


def run(test_one: Callable[[bytes], None]) -> None:
    """Fuzz a target with the command line's libFuzzer flags, guided by coverage of our own code alone."""
    import atheris

    for name, module in list(sys.modules.items()):
        if name.startswith(("checks.", "handlers.")):
            for value in vars(module).values():
                members = vars(value).values() if isinstance(value, type) else (value,)
                # Most facts are cached properties.
                for member in (getattr(one, "fget", None) or getattr(one, "func", one) for one in members):
                    if hasattr(member, "__code__") and member.__module__ == name:
                        atheris.instrument_func(member)
    atheris.Setup(sys.argv, test_one)
    atheris.Fuzz()
