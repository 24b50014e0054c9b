"""`escaping-path`: a relative entry that climbs out of site-packages."""

from collections.abc import Iterator

from checks.model import Finding, Severity, code
from checks.rules.rpath.entries import entries, stable_entry
from checks.rules.wheel_wording import search_path_name
from checks.wheel.subjects.inspection import Inspection


def check(inspection: Inspection) -> Iterator[Finding]:
    layout = inspection.installation.layout
    for binary, entry in entries(inspection):
        place = layout.follow(binary, entry)
        if place is None or layout.in_site_packages(place.path) is not None or layout.holds_files(place.path):
            continue
        if layout.in_site_packages(layout.folder_of(binary)) is not None:
            yield inspection.finding(
                "escaping-path",
                binary,
                Severity.NOTE,
                subject=entry,
                identity=stable_entry(entry),
                summary="The search path climbs out of site-packages",
                message=f"Its {search_path_name(binary)} entry {code(entry)} leads out of site-packages, where "
                "installations differ.",
                fix=f"Count the {code('..')} hops from the folder in which the file is installed, or remove the entry.",
            )
