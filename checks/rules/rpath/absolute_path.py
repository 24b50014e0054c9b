"""`absolute-path`: a search path entry that depends on what the machine has."""

from collections.abc import Iterator

from checks.model import Finding, Severity, code
from checks.rules.rpath.entries import entries, is_build_directory, stable_entry
from checks.rules.wheel_wording import origin, search_path_name
from checks.wheel.binary import Format
from checks.wheel.subjects.inspection import Inspection

# Only Apple can write there, and Swift code is meant to search it.
_SEALED_ON_MACOS = ("/usr/lib/", "/System/")


def check(inspection: Inspection) -> Iterator[Finding]:
    for binary, entry in entries(inspection):
        is_sealed = binary.format is Format.MACHO and f"{entry}/".startswith(_SEALED_ON_MACOS)
        if entry.startswith("/") and not is_sealed and not is_build_directory(entry):
            yield inspection.finding(
                "absolute-path",
                binary,
                Severity.WARNING,
                subject=entry,
                identity=stable_entry(entry),
                summary=f"The search path has the absolute directory {code(entry)}",
                message=f"Its {search_path_name(binary)} has {code(entry)}, so what loads depends on what the user's "
                "machine has there.",
                fix=f"Remove the entry, or replace it with one that starts with {code(origin(binary))}.",
            )
