"""`tag-mismatch`: the file name promises something else than the WHEEL file or a module name says."""

import re
from collections.abc import Iterator

from checks.model import Finding, Severity, code
from checks.phrases import listed
from checks.platform import wheel_tags
from checks.wheel.binary import Kind
from checks.wheel.filenames import abi_tag, without_abi_tag
from checks.wheel.subjects.inspection import Inspection
from checks.wheel.tags import expand_tags

_RULE = "tag-mismatch"
_CPYTHON = re.compile(r"(?:cpython-|cp)(3\d+t?)")


def check(inspection: Inspection) -> Iterator[Finding]:
    wheel = inspection.wheel
    named = "-".join(wheel_tags(wheel.filename))
    if expand_tags(wheel.tags) != expand_tags([named]):
        yield inspection.finding(
            _RULE,
            None,
            Severity.WARNING,
            subject="WHEEL",
            identity="WHEEL",
            summary="The WHEEL file and the file name have different tags",
            message=f"The name says {code(named)} and WHEEL says {listed(wheel.tags) or 'nothing'}. The wheel was "
            "renamed, so no tool has checked the tag that installers go by.",
            fix=f"Retag it with {code('auditwheel repair')} or {code('wheel tags')} instead of renaming it.",
        )
    yield from _modules(inspection)


def _modules(inspection: Inspection) -> Iterator[Finding]:
    """Python imports a module only under its own ABI tag, `abi3` or none."""
    installation = inspection.installation
    python = installation.name.python
    is_stable_abi = any(tag.abi.startswith("abi3") for tag in installation.name.tags)
    if not (is_stable_abi or python.startswith("cp")):
        return
    modules = {binary.path: binary for binary in installation.binaries if binary.kind is Kind.EXTENSION}
    built_for = {path: f"cp{match[1]}" for path in modules if (match := _CPYTHON.match(abi_tag(path)))}
    importable = {without_abi_tag(path) for path in modules if built_for.get(path, python) == python.rstrip("dmu")}
    for path, tag in built_for.items():
        if without_abi_tag(path) not in importable:
            # A library that is only opened by path may have any name.
            is_module = modules[path].exported("PyInit_")
            yield inspection.finding(
                _RULE,
                modules[path],
                Severity.ERROR if is_module and python else Severity.WARNING,
                subject=abi_tag(path),
                summary="An extension module is named for another Python than the wheel's tag",
                message=f"Only {code(tag)} imports a module with this name, but the wheel is tagged "
                f"{code(python or 'abi3')}.",
                fix="Build the module for the wheel's Python, in a clean build folder, or correct the tag.",
            )
