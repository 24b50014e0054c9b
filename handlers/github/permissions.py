"""The least that the GitHub App needs."""

PERMISSIONS: dict[str, str] = {
    "actions": "read",  # runs, jobs, logs and artifacts
    "checks": "write",
    "contents": "read",
    "issues": "read",  # only to be sent the comments that hold commands
    "merge_queues": "read",
    "metadata": "read",  # who has write permission
    "pull_requests": "write",  # the comment and reactions
}

EVENTS: tuple[str, ...] = (
    "check_run",
    "check_suite",
    "issue_comment",
    "merge_group",
    "pull_request",
    "workflow_job",
    "workflow_run",
)
