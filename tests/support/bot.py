"""The app without its queue: each delivery's jobs run at once, against the stand-in and the real analyzer."""

import contextlib
import json
import re
from collections import deque

from gidgethub.sansio import Event

from handlers.entry.app import open_service
from handlers.events import jobs_for


class Bot:
    """`with Bot(github, analyzer, runner) as bot`, where `runner` is the `asyncio.Runner` of that analyzer."""

    def __init__(self, github, analyzer, runner):
        self.github = github
        self.wait = runner.run
        self._analyzer = analyzer
        self._stack = contextlib.AsyncExitStack()

    def __enter__(self):
        variables = self.github.environment()
        opening = open_service(
            api_url=variables["GITHUB_API_URL"],
            app_id=variables["GITHUB_APP_ID"],
            private_key=variables["GITHUB_PRIVATE_KEY"],
            analyzer=self._analyzer,
        )
        self.service = self.wait(self._stack.enter_async_context(opening))
        return self

    def __exit__(self, *_):
        self.wait(self._stack.aclose())

    def jobs(self, delivery):
        return self.wait(jobs_for(Event(delivery.payload, event=delivery.event, delivery_id=delivery.id)))

    def deliver(self, delivery):
        """Returns the calls that it caused."""
        return self.work(self.jobs(delivery))

    def sweep(self):
        """Returns the jobs that the sweep found, once they are done."""
        jobs = self.wait(self.service.sweep())
        self.work(jobs)
        return jobs

    def work(self, jobs):
        before = len(self.github.calls)
        queue = deque(jobs)
        while queue:
            queue += self.wait(self.service.run(queue.popleft()))
        return self.github.calls[before:]


def report_in(check):
    return json.loads(re.search(r"```json\n(.*)\n```", check.output["text"], re.DOTALL)[1])


def report_of(pull):
    """The JSON report in the newest check run."""
    return report_in(pull.check_runs[-1])


def replies(pull):
    return [
        comment.body for comment in pull.comments if comment.user.endswith("[bot]") and comment not in pull.summaries
    ]


def failures(pull):
    """The errors of the newest check run, as {subject: status}."""
    return {f["subject"]: f["status"] for f in report_of(pull)["findings"] if f["severity"] == "error"}


def conclusion(pull):
    return pull.check_runs[-1].conclusion


def headline(pull):
    return pull.summary.splitlines()[1]


def writes(calls):
    return [call for call in calls if call.method != "GET" and "access_tokens" not in call.path]


def downloads(calls):
    return [call for call in calls if call.host == "storage"]
