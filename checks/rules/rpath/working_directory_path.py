"""`working-directory-path`: an entry that is resolved against wherever the program was started."""

from collections.abc import Iterator

from checks.model import Finding, Severity, code
from checks.platform import System
from checks.rules.rpath.entries import entries, stable_entry
from checks.rules.wheel_wording import origin, search_path_name
from checks.wheel.binary import Binary, Format
from checks.wheel.subjects.inspection import Inspection


def check(inspection: Inspection) -> Iterator[Finding]:
    installation = inspection.installation
    for binary, entry in entries(inspection):
        if entry.startswith(("/", "@executable_path")) or installation.layout.follow(binary, entry):
            continue
        # musl skips empty entries.
        if entry or installation.platform.system is not System.MUSL:
            what = f"the relative entry {code(entry)}" if entry else "an empty entry"
            yield inspection.finding(
                "working-directory-path",
                binary,
                Severity.WARNING,
                subject=entry or "(empty)",
                identity=stable_entry(entry),
                summary="The search path depends on the working directory",
                message=f"Its {search_path_name(binary)} has {what}, which the loader resolves against the working "
                "directory. A file there can be loaded as code.",
                fix=_fix(binary, entry),
            )


def _fix(binary: Binary, entry: str) -> str:
    if not entry:
        return "Remove the stray colon, which an empty variable in the list often leaves."
    if binary.format is Format.ELF and entry.startswith(("RIGIN", "ORIGIN", "\\$", "$$", "'", '"')):
        return f"The shell or make damaged {code('$ORIGIN')}: mend its quoting."
    return f"Start the entry with {code(origin(binary))}, or remove it."
