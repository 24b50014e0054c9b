"""`python -m NAME` without the cost of its imports: an interpreter that has made them forks for each run."""

import atexit
import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
_SERVER = """
import gc, importlib, json, os, pkgutil, runpy, signal, sys
name, *imports = sys.argv[1:]
for module in map(importlib.import_module, imports):
    for part in pkgutil.walk_packages(getattr(module, "__path__", ()), f"{module.__name__}."):
        importlib.import_module(part.name)
gc.freeze()
for line in sys.stdin:
    if not os.fork():
        sys.argv[1:], cwd, environment, streams = json.loads(line)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(environment)
        for number, path in enumerate(streams):
            os.dup2(os.open(path, os.O_RDWR), number)
        signal.alarm(300)
        runpy.run_module(name, run_name="__main__", alter_sys=True)
        sys.exit()
    os.write(1, b"%d\\n" % os.waitstatus_to_exitcode(os.wait()[1]))
"""
_PIP_IMPORTS = ("pip._internal.cli.main", "pip._internal.commands.install", "pip._internal.resolution")


def run_module(name, imports, arguments, *, cwd=None, env=None):
    """Like `subprocess.run` with captured text. `imports` are the modules, and whole packages, to load beforehand."""
    server, arguments = _server(name, imports), list(map(str, arguments))
    with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
        environment = {variable: os.fspath(value) for variable, value in (env or os.environ).items()}
        order = [arguments, os.path.abspath(cwd or "."), environment, [os.devnull, stdout.name, stderr.name]]
        print(json.dumps(order), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess([name, *arguments], status, stdout.read(), stderr.read())


def pip(*arguments):
    return run_module("pip", _PIP_IMPORTS, ["--disable-pip-version-check", *arguments])


@cache
def _server(name, imports):
    command, environment = [sys.executable, "-P", "-c", _SERVER, name, *imports], {**os.environ, "PYTHONPATH": ROOT}
    server = subprocess.Popen(
        command, cwd=ROOT, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    atexit.register(server.communicate)
    return server
