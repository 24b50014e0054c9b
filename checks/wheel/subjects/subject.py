"""What every subject of a wheel rule has: the settings, and the one way to make a finding."""

from collections.abc import Mapping

from checks.model import Finding, Severity
from checks.wheel.binary import Binary, Kind
from checks.wheel.facts import File, Wheel
from checks.wheel.filenames import unversioned_path
from checks.wheel.subjects.scan import Scan

# A member of a wheel, or its path.
Member = Binary | File | str


def path_of(member: Member) -> str:
    return member if isinstance(member, str) else member.path


class WheelSubject:
    """`wheel` is the one that findings are about, and `keys` are those of its binaries, from `file_keys`."""

    in_scope = True

    def __init__(self, scan: Scan, wheel: Wheel, keys: Mapping[str, str]) -> None:
        self._scan, self._keys = scan, keys
        self.wheel, self.config, self.deep = wheel, scan.config, scan.deep

    def key(self, member: Member) -> str:
        """What makes it the same file in head and base."""
        path = path_of(member)
        return self._keys.get(path) or unversioned_path(path)

    def finding(
        self,
        rule: str,
        member: Member | None,
        severity: Severity,
        *,
        subject: str,
        summary: str,
        message: str,
        fix: str,
        identity: str = "",
    ) -> Finding:
        """`member` is None for the wheel as a whole. `identity` tells apart this rule's findings on one member.

        An executable is a process of its own and breaks no import, so its faults are at most warnings. To judge one
        as a file, pass its path.
        """
        if isinstance(member, Binary) and member.kind is Kind.EXECUTABLE and severity is Severity.ERROR:
            severity = Severity.WARNING
        return Finding(
            rule=rule,
            severity=severity,
            subject=subject,
            summary=summary,
            message=message,
            fix=fix,
            identity=(self.wheel.project, self.key(member) if member else "", identity),
            path=path_of(member) if member else None,
            wheel=self.wheel.filename,
        )
