"""`build-path`: a directory of the build machine in a search path."""

from collections.abc import Iterator

from checks.model import Finding, Severity, code
from checks.rules.rpath.entries import entries, is_build_directory, stable_entry
from checks.rules.wheel_wording import search_path_name
from checks.wheel.binary import Kind
from checks.wheel.subjects.inspection import Inspection


def check(inspection: Inspection) -> Iterator[Finding]:
    for binary, entry in entries(inspection):
        if is_build_directory(entry):
            yield inspection.finding(
                "build-path",
                binary,
                # The entry does not keep a program from starting.
                Severity.WARNING if binary.kind is Kind.EXECUTABLE else Severity.ERROR,
                subject=entry,
                identity=stable_entry(entry),
                summary="A directory of the build machine is left in the search path",
                message=f"Its {search_path_name(binary)} has {code(entry)}.",
                fix=f"Package the output of {code('cmake --install')}, or set {code('BUILD_WITH_INSTALL_RPATH')}, and "
                f"keep only relative entries in {code('INSTALL_RPATH')}. A build directory hides wrong relative paths "
                "on the builder, and elsewhere lets whoever creates it supply code.",
            )
