"""Reads revisions of a local git repository, bare, shallow and partial ones too.

Only plumbing that prints stored objects is used, so no hook, filter, pager or file-system monitor runs,
and every transport is forbidden, so a partial clone fetches nothing.
"""

import os
import subprocess
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from checks.model import InputError
from checks.tree import LINK_MODES, SourceTree

_SETTINGS = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "protocol.allow=never", "core.warnAmbiguousRefs=0")
# An empty GIT_ALLOW_PROTOCOL outranks the repository's settings, also in versions that lack GIT_NO_LAZY_FETCH.
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
# Set inside a git hook, where they would outrank `--repo`.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
_LIST_FILES = ("ls-tree", "-rz", "--full-tree")
_COMPARE_TREES = ("diff-tree", "-r", "-z", "--no-renames", "--no-relative", "--no-abbrev", "--ignore-submodules=none")
_PRINT_BLOBS = ("cat-file", "--batch", "--buffer")


class Git:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._environment = {name: value for name, value in os.environ.items() if name not in _INHERITED} | _ENVIRONMENT
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        self._command = ["git", "--no-pager", "-C", str(folder), *settings]
        self._ahead: list[Callable[[], IO[bytes]]] = []
        self._asked_for: set[str] = set()
        self._early: dict[str, bytes] = {}

    def run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [*self._command, *arguments]
        try:
            return subprocess.run(command, input=stdin, capture_output=True, env=self._environment, check=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot run git: {error}") from error

    def output(self, *arguments: str, failure: str) -> bytes:
        done = self.run(*arguments)
        if done.returncode:
            lines = done.stderr.decode(errors="replace").splitlines()
            cause = next((line.removeprefix("fatal: ") for line in lines if line.startswith("fatal: ")), None)
            raise InputError(f"{failure}: {cause}" if cause else failure)
        return done.stdout

    def commit(self, revision: str) -> str:
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        found = self.output(*arguments, failure=f"unknown revision {revision!r} in {self.folder}").decode().strip()
        if not found.isalnum():
            raise InputError(f"{revision!r} is not a single revision")
        return found

    def blobs(self, ids: Collection[str]) -> dict[str, bytes]:
        """The blobs that the clone has."""
        while self._ahead:
            self._early |= _parse_batch(self._ahead.pop()())
        found = {blob: self._early.pop(blob) for blob in ids if blob in self._early}
        if rest := [blob for blob in ids if blob not in found]:
            found |= _parse_batch(BytesIO(self.run(*_PRINT_BLOBS, stdin="\n".join(rest).encode()).stdout))
        return found

    def read_ahead(self, ids: Collection[str]) -> None:
        if new := set(ids) - self._asked_for:
            self._asked_for |= new
            self._ahead.append(self.start(*_PRINT_BLOBS, stdin="\n".join(new).encode()))

    def start(self, *arguments: str, stdin: bytes = b"") -> Callable[[], IO[bytes]]:
        """Let git run while we work. The result waits, and gives the output as a file: empty if anything went wrong."""
        with suppress(OSError), TemporaryFile() as request, ExitStack() as opened:
            request.write(stdin)
            request.seek(0)
            # A pipe would fill up and stop git.
            output = opened.enter_context(TemporaryFile())
            command, quiet = [*self._command, *arguments], subprocess.DEVNULL
            process = subprocess.Popen(command, stdin=request, stdout=output, stderr=quiet, env=self._environment)
            opened.pop_all()
            weakref.finalize(self, _close, process, output, os.getpid())
            return partial(_output_of, process, output, os.getpid())
        return BytesIO


def _output_of(process: subprocess.Popen[bytes], output: IO[bytes], parent: int) -> IO[bytes]:
    # A forked child cannot wait for git, and shares its position in the output.
    if output.closed or os.getpid() != parent or process.wait():
        return BytesIO()
    output.seek(0)
    return output


def _close(process: subprocess.Popen[bytes], output: IO[bytes], parent: int) -> None:
    if os.getpid() == parent:
        process.wait()
    output.close()


def _parse_batch(output: IO[bytes]) -> dict[str, bytes]:
    found = {}
    with output:
        for header in output:
            blob, *description = header.decode(errors="replace").split()
            if len(description) == 2 and len(data := output.read(size := int(description[1]))) == size:
                found[blob] = data
                output.read(1)
    return found


def path_text(path: bytes) -> str:
    return path.decode(errors="backslashreplace")


class _Listing(NamedTuple):
    files: dict[str, str]
    links: dict[str, str]


class CommitTree:
    def __init__(self, git: Git, commit: str, like: "CommitTree | None" = None) -> None:
        """`like` is a similar tree, from whose list of files this one's is made quickly."""
        self._git = git
        self._commit = commit
        self._like = like
        self._listed: Callable[[], IO[bytes]] = BytesIO

    def list_ahead(self) -> None:
        self._listed = self._git.start(*self._list_command)

    @property
    def _list_command(self) -> tuple[str, ...]:
        return (*_COMPARE_TREES, self._like._commit, self._commit) if self._like else (*_LIST_FILES, self._commit)

    @property
    def files(self) -> Mapping[str, str]:
        return self._listing.files

    @property
    def links(self) -> Mapping[str, str]:
        return self._listing.links

    @cached_property
    def _listing(self) -> _Listing:
        failure = f"cannot list the files of {self._commit[:10]}"
        with self._listed() as listed:
            rows = path_text(listed.read() or self._git.output(*self._list_command, failure=failure)).split("\0")
        if self._like:
            return _updated(self._like._listing, rows)
        # Each row is "<mode> <type> <id>\t<path>", and a regular file's mode starts with 100.
        tab = len("100644 blob ") + len(self._commit)
        blob, path = slice(tab - len(self._commit), tab), slice(tab + 1, None)
        listing = _Listing({}, {})
        for row in rows:
            if row[:3] == "100":
                listing.files[row[path]] = row[blob]
            elif row.startswith(LINK_MODES):
                listing.links[row.partition("\t")[2]] = row[:6]
        return listing

    def read(self, paths: Collection[str]) -> Mapping[str, bytes]:
        files = self.files
        ids = {path: files[path] for path in paths if path in files}
        wanted = set(ids.values())
        blobs = self._git.blobs(wanted)
        if len(blobs) < len(wanted):
            # In a partial clone git stops at the first blob that it may not fetch.
            blobs |= self._git.blobs((wanted & self._present) - blobs.keys())
        return {path: blobs[blob] for path, blob in ids.items() if blob in blobs}

    def read_ahead(self, paths: Collection[str]) -> None:
        self._git.read_ahead({self.files[path] for path in paths})

    @cached_property
    def _present(self) -> set[str]:
        arguments = ("rev-list", "--objects", "--no-object-names", "--missing=print", f"{self._commit}^{{tree}}")
        return set(self._git.run(*arguments).stdout.decode(errors="replace").split())


def _updated(listing: _Listing, difference: list[str]) -> _Listing:
    """Each path in `difference` follows ":<old mode> <mode> <old id> <id> <status>"."""
    files, links = dict(listing.files), dict(listing.links)
    for row, path in zip(difference[::2], difference[1::2], strict=False):
        _, mode, _, blob, _ = row.split()
        files.pop(path, None)
        links.pop(path, None)
        if mode.startswith("100"):
            files[path] = blob
        elif mode in LINK_MODES:
            links[path] = mode
    return _Listing(files, links)


class Revisions(NamedTuple):
    # The merge base.
    base: SourceTree
    head: SourceTree
    # The base branch's tip, if it has moved on from the merge base.
    tip: SourceTree | None
    base_sha: str
    # For a work tree, the commit that is checked out.
    head_sha: str


@contextmanager
def open_revisions(repo: Path, base: str, head: str | None) -> Iterator[Revisions]:
    """The trees to compare. Without `head` the work tree is the head."""
    if not repo.is_dir():
        raise InputError(f"{repo} is not a folder")
    git = Git(repo)
    try:
        tip_sha, head_sha = git.commit(base), git.commit(head or "HEAD")
    except InputError:
        git.output("rev-parse", "--git-dir", failure=f"cannot read {repo} as a git repository")
        raise
    failure = f"{base} and {head or 'HEAD'} have no common ancestor; in a shallow clone, fetch more history"
    base_sha = git.output("merge-base", tip_sha, head_sha, failure=failure).decode().strip()
    base_tree = CommitTree(git, base_sha)
    base_tree.list_ahead()
    head_tree: SourceTree
    if head is None:
        from checks.source.worktree import WorkTree

        head_tree = WorkTree(git)
    else:
        head_tree = CommitTree(git, head_sha, base_tree)
        head_tree.list_ahead()
    tip = CommitTree(git, tip_sha, base_tree) if tip_sha != base_sha else None
    yield Revisions(base_tree, head_tree, tip, base_sha, head_sha)
