"""Compiled binaries, kept in `.cache/test-binaries` for other workers and later runs."""

import functools
import hashlib
import inspect
import os
import platform
import shutil
from pathlib import Path

from tests.support.forked import ROOT

_FOLDER = ROOT / ".cache" / "test-binaries"


def compiled_once(build):
    """For a function whose bytes depend only on its arguments, its own module and the system's toolchain."""
    recipe = (build.__name__, Path(inspect.getfile(build)).read_bytes(), _toolchain())

    @functools.wraps(build)
    def cached(*arguments, **options):
        path = _FOLDER / hashlib.sha256(repr((recipe, arguments, options)).encode()).hexdigest()
        if not path.exists():
            _FOLDER.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(build(*arguments, **options))
            partial.replace(path)
        return path.read_bytes()

    return cached


def _toolchain():
    programs = filter(None, map(shutil.which, ("gcc", "ld", "clang", "ld.lld")))
    return platform.libc_ver(), [(path, os.stat(path).st_mtime_ns) for path in programs]
