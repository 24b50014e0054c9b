"""Fairness between installations, on one DBOS queue.

A DBOS queue has one kind of partition, which we spend on running one job of a key at a time, and each further queue
costs every worker a polling thread. So a job is stored under its installation's name, which nothing polls, and moves to
the real queue when that installation has room. DBOS picks among the partitions there at random.

Workers may admit at the same moment. At worst, an installation then gets a job too many.
"""

from collections import Counter

import sqlalchemy as sa

from bot.jobs.database import QUEUE, WAITING_PREFIX

_LARGEST_BATCH = 500


class Admission:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        # DBOS's own way to move a job would also restart one that another worker has just begun.
        jobs = self._jobs = sa.table(
            "workflow_status",
            *(sa.column(name, sa.Text) for name in ("workflow_uuid", "status", "queue_name", "queue_partition_key")),
            sa.column("created_at"),
            schema=None if engine.dialect.name == "sqlite" else "dbos",
        )
        queue, key, age = jobs.c.queue_name, jobs.c.queue_partition_key, (jobs.c.created_at, jobs.c.workflow_uuid)
        # Spelled as in DBOS's partial index, so that finished jobs are never read.
        unfinished = sa.text("status IN ('ENQUEUED', 'PENDING')")
        self._waits = sa.and_(jobs.c.status == "ENQUEUED", queue.startswith(WAITING_PREFIX))
        self._partition = sa.case((queue == QUEUE, key), else_=queue + "/" + key)
        self._admitted = sa.select(self._partition).where(unfinished, ~self._waits).distinct()
        self._any_waits = sa.select(queue).where(unfinished, self._waits).limit(1)

        in_key = sa.func.row_number().over(partition_by=(queue, key), order_by=age).label("place")
        waiting = sa.select(queue, *age, self._partition.label("partition"), in_key).where(unfinished, self._waits)
        keys = waiting.subquery()
        in_installation = sa.func.row_number().over(partition_by=keys.c.queue_name, order_by=keys.c.created_at)
        self._next = (
            sa.select(keys.c.workflow_uuid, keys.c.queue_name, keys.c.partition, in_installation.label("place"))
            .where(keys.c.place == 1)
            .subquery()
        )

    def is_due(self) -> bool:
        with self._engine.connect() as connection:
            return connection.scalar(self._any_waits) is not None

    def admit(self, share: int) -> None:
        """Admit the oldest jobs of each installation, until it has `share` keys in the queue."""
        place = self._next.c.place
        with self._engine.connect() as connection:
            candidates = connection.execute(sa.select(self._next).where(place <= share).order_by(place)).all()
            admitted = set(connection.scalars(self._admitted))
            used = Counter(partition.partition("/")[0] for partition in admitted if partition)
            chosen = []
            for job, installation, partition, _ in candidates:
                if partition not in admitted and used[installation] < share:
                    used[installation] += 1
                    chosen.append(job)
            if chosen:
                still_waiting = sa.and_(self._jobs.c.workflow_uuid.in_(chosen[:_LARGEST_BATCH]), self._waits)
                move = self._jobs.update().values(queue_name=QUEUE, queue_partition_key=self._partition)
                connection.execute(move.where(still_waiting))
