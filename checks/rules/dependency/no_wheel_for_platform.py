"""`no-wheel-for-platform`: installing the wheel would build a requirement from source, or fail."""

from collections.abc import Iterator

from checks.model import Finding
from checks.wheel.inspection import Inspection


def no_wheel_for_platform(inspection: Inspection) -> Iterator[Finding]:
    for gap in inspection.gaps:
        yield inspection.finding(
            "no-wheel-for-platform",
            None,
            gap.severity,
            subject=gap.package,
            identity=gap.package,
            summary=gap.summary,
            message=gap.message,
            fix=gap.fix,
        )
