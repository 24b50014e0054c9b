"""The files that hosts read."""

import json
import os
import re
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from handlers.analysis.sandbox import landlock_version
from tests.support.cli import ROOT
from tests.support.environments import environment_with
from tests.support.scenarios import broken_pull, faulty_build, has_verdict
from tests.support.server import Server

DOCKERFILE = (ROOT / "Dockerfile").read_text()
PROCFILE = dict(line.split(": ") for line in (ROOT / "Procfile").read_text().splitlines())
COPIED = re.findall(r"^COPY (\S+)", DOCKERFILE, re.MULTILINE)


def public_python():
    """A Python of our version that every user may run, if there is one."""
    for python in (Path(sys.executable).resolve(), Path("/usr/bin/python{}.{}".format(*sys.version_info))):
        if python.exists() and all(folder.stat().st_mode & stat.S_IXOTH for folder in python.parents):
            return python
    return None


@pytest.fixture(scope="module")
def host():
    """A folder, which any user may enter, with a bare checkout and a Python that has only the requirements."""
    with tempfile.TemporaryDirectory(prefix="wheeltapper-host-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        # No more than the Dockerfile copies, so that this stands for the image too.
        shutil.copytree(ROOT, folder / "app", ignore=lambda at, names: {*names} - {*COPIED} if at == str(ROOT) else ())
        pins = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
        environment_with(folder / "venv", pins, public_python() or sys.executable)
        install = ["--python", folder / "venv/bin/python", "install", "--quiet", "--no-compile", "-rrequirements.txt"]
        subprocess.run([sys.executable, "-m", "pip", *install], cwd=folder / "app", check=True)
        yield folder


def review_on(host, github, tmp_path, *, launcher=(), **options):
    """Have the Procfile's command review a wheel and a CMake change, and return the server when it has stopped."""
    pull = broken_pull(github)
    run = faulty_build(pull, tmp_path)
    command = [*launcher, *shlex.split(PROCFILE["web"])]
    # Neither git nor cmake is on this path.
    bare = {"PATH": host / "venv/bin", "PYTHONPATH": None}
    with Server(github, tmp_path, command=command, cwd=host / "app", **bare, **options) as server:
        assert server.deliver(run.event()) == 202
        server.settle()
        assert server.stop() == 0

    assert has_verdict(pull)
    assert "libnowhere.so.1" in pull.summary and "CMakeLists.txt" in pull.summary
    return server


def test_the_procfile_runs_from_a_bare_checkout_with_only_the_requirements(host, github, tmp_path):
    server = review_on(host, github, tmp_path)

    assert bool(server.logged("this kernel has no Landlock")) == (landlock_version() == 0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")
def test_without_landlock_it_warns_and_works(host, github, tmp_path):
    server = review_on(
        host, github, tmp_path, launcher=[sys.executable, Path(__file__).with_name("without_landlock.py")]
    )

    assert server.logged("this kernel has no Landlock")


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test runs it as a plain user")
@pytest.mark.skipif(not public_python(), reason="only root can run this Python")
def test_a_plain_user_needs_only_the_data_folder(host, github, tmp_path):
    (host / "data").mkdir()
    shutil.chown(host / "data", "nobody")

    review_on(host, github, tmp_path, user="nobody", WHEELTAPPER_DATA=host / "data")


def test_the_image_runs_the_same_command_on_the_same_python():
    (command,) = re.findall(r"^CMD (.*)", DOCKERFILE, re.MULTILINE)
    let_in = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)

    assert json.loads(command) == shlex.split(PROCFILE["web"])
    assert DOCKERFILE.startswith(f"FROM python:{(ROOT / '.python-version').read_text().strip()}-slim\n")
    assert sorted(let_in) == sorted(COPIED)


def test_app_yaml_asks_for_the_flexible_environment_and_keeps_secrets_out():
    app = yaml.safe_load((ROOT / "app.yaml").read_text())

    assert (app["runtime"], app["env"]) == ("custom", "flex")
    assert "env_variables" not in app
    assert set(app["includes"]) <= set((ROOT / ".gitignore").read_text().split())
    for check in (app["liveness_check"], app["readiness_check"]):
        assert check["path"] == "/healthz" and check["timeout_sec"] < check["check_interval_sec"]
