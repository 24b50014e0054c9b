"""What `/metrics` shows. The route is public, so no label names a repository or an installation."""

from prometheus_client import Counter, Gauge, Histogram

DELIVERIES = Counter("wheeltapper_deliveries", "Webhook deliveries, by the status of our answer", ["status"])
WEBHOOK_SECONDS = Histogram("wheeltapper_webhook_seconds", "Time to answer a delivery")
JOBS_COALESCED = Counter("wheeltapper_jobs_coalesced", "Jobs not stored because an equal one was waiting")
JOBS = Counter("wheeltapper_jobs", "Runs of a job in this process, by how they ended", ["outcome"])
JOB_SECONDS = Histogram(
    "wheeltapper_job_seconds", "Time to run a job", buckets=(0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)
)
JOBS_TAKEN_OVER = Counter("wheeltapper_jobs_taken_over", "Jobs that this process took back from a dead worker")

# These describe the shared database, so every process shows the same.
DATABASE_UP = Gauge("wheeltapper_database_up", "Whether the database answers and takes writes")
WORKERS = Gauge("wheeltapper_workers", "Live worker processes")
QUEUE = Gauge("wheeltapper_queue_jobs", "Unfinished jobs, by state", ["state"])
OLDEST_WAITING = Gauge("wheeltapper_queue_oldest_seconds", "How long the oldest job that is due has waited")
