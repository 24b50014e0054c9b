"""A job as the queue stores it. Later releases must go on reading this: add fields only with defaults."""

import hashlib
import json
from typing import Any

from msgspec import Struct

from handlers.work.jobs import Job, encode_job

FORMAT = 1


class Ticket(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    # None stands for the sweep, which finds jobs.
    job: dict[str, Any] | None
    installation: int
    # Only one job of a key runs at a time.
    key: str
    coalesce: bool
    # The webhook delivery that led to it, for the log.
    delivery: str = ""
    # How often it was asked to wait, raised an error, and was running when its process died.
    waits: int = 0
    failures: int = 0
    crashes: int = 0

    @classmethod
    def of(cls, job: Job, delivery: str) -> "Ticket":
        return cls(
            job=encode_job(job), installation=job.installation, key=job.key, coalesce=job.coalesce, delivery=delivery
        )

    @property
    def digest(self) -> str:
        """The same for tickets that ask for the same work."""
        return hashlib.sha256(json.dumps(self.job, sort_keys=True).encode()).hexdigest()[:32]


SWEEP = Ticket(job=None, installation=0, key="sweep", coalesce=True)
