"""Real libraries, built with gcc, packed into real wheels."""

import base64
import hashlib
import stat
import subprocess
import tempfile
import zipfile
from pathlib import Path

from tests.support.binary_cache import compiled_once

PLATFORM = "manylinux_2_28_x86_64"
KERNEL_TABLE = "namespace executorch { namespace runtime { int register_kernels(int n) { return n; } } }"


@compiled_once
def library(source='extern "C" int answer() { return 42; }', *, needs=(), rpath=None, runpath=None, flags=()):
    """The bytes of a shared library, compiled from C++, that records the given names and search path."""
    with tempfile.TemporaryDirectory() as folder:
        for index, name in enumerate(needs):
            Path(folder, f"need{index}.so").write_bytes(library("", flags=[f"-Wl,-soname,{name}"]))
        options = ["-Wl,--no-as-needed", *(f"need{index}.so" for index in range(len(needs))), "-Wl,--as-needed"]
        if rpath is not None:
            options += ["-Wl,--disable-new-dtags", "-Xlinker", f"-rpath={rpath}"]
        if runpath is not None:
            options += ["-Wl,--enable-new-dtags", "-Xlinker", f"-rpath={runpath}"]
        command = ["gcc", "-shared", "-fPIC", "-o", "out.so", "-xc++", "-", "-xnone", *options, *flags]
        subprocess.run(command, input=source.encode(), cwd=folder, check=True)
        return Path(folder, "out.so").read_bytes()


def wheel(
    folder,
    members,
    *,
    name="pkg",
    version="1.0",
    python="cp311-cp311",
    platform=PLATFORM,
    requires=(),
    modes=None,
    fields="",
):
    """Write a wheel that holds `members` (path to bytes or text) and return its path.

    `modes` has the permissions of some members; the others are executable. `fields` are further lines of METADATA.
    A member takes the place of the `.dist-info` file of its name, and None leaves that file out.
    """
    path = Path(folder, f"{name}-{version}-{python}-{platform}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    tags = "".join(f"Tag: {python}-{one}\n" for one in platform.split("."))
    metadata = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires) + fields
    files = dict(members)
    files.setdefault(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}")
    files.setdefault(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\n{tags}")
    record = "".join(record_row(member, content) for member, content in files.items() if content is not None)
    files.setdefault(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in files.items():
            if content is not None:
                archive.writestr(member, content)
                if isinstance(member, str):
                    archive.filelist[-1].external_attr = (stat.S_IFREG | (modes or {}).get(member, 0o755)) << 16
    return path


def record_row(member, content):
    data = content.encode() if isinstance(content, str) else content
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    quoted = getattr(member, "filename", member).replace('"', '""')
    return f'"{quoted}",sha256={digest},{len(data)}\n'
