"""Made-up wheels at a usual size and at ten times that. Time and memory may grow no faster than the job."""

import random
import struct
import subprocess
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from bench.common import WHEELTAPPER, Command, Row, scaling_row

_FLAT = 1.25
_CHECK = (WHEELTAPPER, "wheel", "--offline")
_SUFFIX = ".cpython-311-x86_64-linux-gnu.so"
# Stands for a number in the names inside a compiled library, so that one compilation serves for thousands.
_OWN, _NEXT = "ownownow", "nextnext"

# Each path, and its content as a whole or in parts.
Members = Iterable[tuple[str, bytes | list[bytes]]]


def rows() -> Iterator[Row]:
    yield scaling_row("libraries in a wheel", 200, _libraries)
    yield scaling_row("symbols in a library", 75_000, _symbols)
    yield scaling_row("imported symbols", 20_000, _imported_symbols)
    yield scaling_row("Python files", 2000, _python_files)
    yield scaling_row("CUDA fat binaries", 2000, _fat_binaries)
    yield scaling_row("wheels in a pull request", 24, _matrix)
    yield scaling_row("findings", 500, _findings)
    yield scaling_row("MB in a library", 400, _large_library, memory_growth=_FLAT)


def _libraries(folder: Path, count: int) -> Command:
    """As many extensions as libraries, and each extension reaches a long chain of them."""
    half = count // 2
    library = _compile(needs=f"lib{_NEXT}.so", rpath="$ORIGIN")
    extension = _compile(needs=f"lib{_NEXT}.so", rpath="$ORIGIN/lib")
    members = [(f"pkg/lib/lib{_word(n)}.so", _numbered(library, n, min(n + 1, half - 1))) for n in range(half)]
    members += [(f"pkg/m{_word(n)}{_SUFFIX}", _numbered(extension, half + n, n)) for n in range(half)]
    return [*_CHECK, _wheel(folder, members)]


def _symbols(folder: Path, count: int) -> Command:
    return [*_CHECK, _wheel(folder, [(f"pkg/_C{_SUFFIX}", _compile(_functions(count)))])]


def _imported_symbols(folder: Path, count: int) -> Command:
    """The library that the extension links defines nine in ten of them, and nothing defines the rest."""
    table = ".data\n" + "".join(f".quad {_symbol(n)}\n" for n in range(count))
    members = [
        (f"pkg/_C{_SUFFIX}", _compile(table, needs=f"lib{_NEXT}.so", rpath="$ORIGIN")),
        (f"pkg/lib{_NEXT}.so", _compile(_functions(count * 9 // 10))),
    ]
    return [*_CHECK, _wheel(folder, members)]


def _python_files(folder: Path, count: int) -> Command:
    """The package imports them all, in one chain, and every hundredth imports a module that is absent."""
    body = b"\n\n" + b"def function(argument):\n    return argument\n\n\n" * 50
    members = [("pkg/__init__.py", f"from . import m{_word(0)}\n".encode()), (f"pkg/_C{_SUFFIX}", _compile())]
    for n in range(count):
        absent = f"import pkg._gone{_word(n)}\n" if n % 100 == 99 else ""
        imports = f"import os\nimport numpy\nfrom pkg.m{_word((n + 1) % count)} import function\n{absent}"
        members.append((f"pkg/m{_word(n)}.py", imports.encode() + body))
    return [*_CHECK, _wheel(folder, members)]


def _fat_binaries(folder: Path, count: int) -> Command:
    """Each has machine code for eight architectures, and the head drops the oldest."""
    wheels = []
    for version, oldest in (("1.0", 0), ("1.1", 1)):
        gpus = (70, 75, 80, 86, 89, 90, 100, 120)[oldest:]
        entries = b"".join(struct.pack("<H2xIQ12xI32x", 2, 64, 256, gpu) + bytes(256) for gpu in gpus)
        fat_binary = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
        (folder / version).write_bytes(fat_binary * count)
        library = _compile(f'.section .nv_fatbin, "a"\n.incbin "{folder / version}"\n')
        wheels.append(_wheel(folder, [(f"pkg/_C{_SUFFIX}", library)], version))
    return [*_CHECK, wheels[1], "--base", wheels[0]]


def _matrix(folder: Path, count: int) -> Command:
    faulty = _compile(needs="libgone.so.1", rpath="/home/runner/build")
    members = [(f"pkg/m{_word(n)}{_SUFFIX}", faulty) for n in range(20)]
    for side in ("head", "base"):
        (folder / side).mkdir()
        for variant in range(count):
            _wheel(folder / side, members, version=f"1.0+cu{variant}")
    return [*_CHECK, folder / "head", "--base", folder / "base"]


def _findings(folder: Path, count: int) -> Command:
    faulty = _compile(needs=f"lib{_NEXT}.so", rpath=f"/home/runner/{_NEXT}")
    members = [(f"pkg/m{_word(n)}{_SUFFIX}", _numbered(faulty, n, count + n)) for n in range(count // 2)]
    return [*_CHECK, _wheel(folder, members), "--format", "markdown"]


def _large_library(folder: Path, megabytes: int) -> Command:
    # It deflates to a few percent, as little as the limit on expansion allows.
    filler = (bytes(range(256)) * 4000)[: 10**6 - 20_000] + random.Random(0).randbytes(20_000)
    return [*_CHECK, _wheel(folder, [(f"pkg/_C{_SUFFIX}", [_compile(), *[filler] * megabytes])])]


@cache
def _compile(assembly: str = "", *, needs: str = "", rpath: str = "") -> bytes:
    with tempfile.TemporaryDirectory() as folder:

        def link(name: str, source: str, *options: str) -> None:
            command = ["gcc", "-shared", "-nostdlib", "-s", "-Wa,--noexecstack", "-o", name, "-xassembler", "-"]
            subprocess.run([*command, "-xnone", *options], input=source.encode(), cwd=folder, check=True)

        options = [f"-Wl,-soname,lib{_OWN}.so", *([f"-Wl,-rpath,{rpath}"] if rpath else [])]
        if needs:
            link("need.so", "", f"-Wl,-soname,{needs}")
            options += ["-Wl,--no-as-needed", "need.so"]
        link("out.so", assembly, *options)
        return Path(folder, "out.so").read_bytes()


def _symbol(number: int) -> str:
    return f"_ZN4acme6detail15function{number:07}ERKNS_6TensorEl"


def _functions(count: int) -> str:
    return "".join(f".globl {name}\n{name}: ret\n" for name in map(_symbol, range(count)))


def _word(number: int) -> str:
    """Eight letters, since digits in a name would be taken for its version."""
    return f"{number:08}".translate(str.maketrans("0123456789", "ghijklmnop"))


def _numbered(library: bytes, own: int, needed: int) -> bytes:
    return library.replace(_OWN.encode(), _word(own).encode()).replace(_NEXT.encode(), _word(needed).encode())


def _wheel(folder: Path, members: Members, version: str = "1.0") -> Path:
    tag = "cp311-cp311-manylinux_2_28_x86_64"
    path = folder / f"pkg-{version}-{tag}.whl"
    info = f"pkg-{version}.dist-info"
    metadata = [
        (f"{info}/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n".encode()),
        (f"{info}/METADATA", f"Name: pkg\nVersion: {version}\n".encode()),
    ]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in (*members, *metadata):
            with archive.open(name, "w", force_zip64=True) as member:
                member.writelines([content] if isinstance(content, bytes) else content)
        # Only a deep scan reads the hashes.
        rows = [f"{member.filename},,{member.file_size}\n" for member in archive.infolist()]
        archive.writestr(f"{info}/RECORD", "".join([*rows, f"{info}/RECORD,,\n"]))
    return path
