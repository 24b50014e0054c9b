"""Which comments and check runs are ours. Anyone can copy a marker or a name, but not an author."""

from dataclasses import dataclass, field

from handlers.github.client import Client
from handlers.github.errors import Refused
from handlers.github.types import Account, CheckRun, Comment

# Who we are taken to be while GitHub has not said.
USUAL_APP_LOGIN = "wheeltapper[bot]"
_ACTIONS_LOGIN = "github-actions[bot]"


@dataclass(frozen=True)
class Identity:
    app_id: int = 0
    # The author of each comment that we post is added.
    logins: set[str] = field(default_factory=set)
    # The token is some app's, and GitHub will not say whose.
    is_unnamed_app: bool = False

    def wrote(self, comment: Comment) -> bool:
        app = comment.performed_via_github_app.id
        return app == self.app_id if app and self.app_id else comment.user.login in self.logins - {""}

    def may_have_written(self, comment: Comment) -> bool:
        """Enough only for a comment in a form that no other bot has cause to write."""
        return self.wrote(comment) or (self.is_unnamed_app and comment.user.is_bot)

    def made(self, check: CheckRun) -> bool:
        return check.app.id == self.app_id or not (self.app_id and check.app.id)


async def identity_of_token(client: Client) -> Identity:
    try:
        return Identity(logins={(await client.get(client.url("/user"), Account)).login})
    except Refused:  # The token of a workflow or an app may not ask.
        return Identity(logins={_ACTIONS_LOGIN, USUAL_APP_LOGIN}, is_unnamed_app=True)
