"""`numpy-abi`: a module that is built for NumPy 1, in a wheel that allows NumPy 2."""

from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from checks.model import Finding, Severity, code
from checks.wheel.binary import Kind
from checks.wheel.pythons import claimed_pythons
from checks.wheel.subjects.inspection import Inspection

_FIRST_PYTHON_WITH_NUMPY_2 = (3, 9)
_NUMPY_1 = [f"1.{minor}.{patch}" for minor in range(16, 27) for patch in range(7)]
_NUMPY_2 = [f"2.{minor}.{patch}" for minor in range(10) for patch in range(7)]


def check(inspection: Inspection) -> Iterator[Finding]:
    wheel, installation = inspection.wheel, inspection.installation
    modules = [
        binary
        for binary in installation.distinct
        if binary.kind is Kind.EXTENSION and list(binary.numpy_modules) == ["numpy.core"]
    ]
    if not modules or wheel.project == "numpy":
        return
    if all(one.version < _FIRST_PYTHON_WITH_NUMPY_2 for one in claimed_pythons(wheel.filename, wheel.requires_python)):
        return
    requirement = installation.requirements.get("numpy")
    allowed = requirement.specifier if requirement else SpecifierSet()
    if not any(allowed.filter(_NUMPY_2)):
        return
    if requirement is None:
        severity, cause = Severity.WARNING, "nothing in the wheel's requirements keeps NumPy 2 away"
    elif any(allowed.filter(_NUMPY_1)):
        severity, cause = Severity.WARNING, f"the requirement {code(f'numpy{allowed}')} lets pip install NumPy 2"
    else:
        severity, cause = Severity.ERROR, f"the wheel requires {code(f'numpy{allowed}')}"
    for binary in modules:
        yield inspection.finding(
            "numpy-abi",
            binary,
            severity,
            subject="numpy",
            summary="A module is built for NumPy 1, but NumPy 2 is allowed",
            message=f"It knows only NumPy 1's C interface, and {cause}. Beside NumPy 2 it fails to import or "
            "misreads arrays.",
            fix=f"Build against NumPy 2 (and pybind11 2.12 or later), which serves both, or require {code('numpy<2')}.",
        )
