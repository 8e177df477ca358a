"""What the repositories of one run share: the forge, git, a pool of workers and a temporary folder."""

import gc
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir, mkdtemp
from typing import Self, TypeVar

from .clone import Clone
from .forges import FORGES
from .git import Git, GitDenied
from .model import BulkError, CutShort, PullRequest, RemoteRepository, RepositorySelection, Result, TokenRejected
from .pacing import Pacer, Stopped
from .selection import select

T = TypeVar("T")
R = TypeVar("R")

_RESULTS_AHEAD = 4  # for each worker: how many results may wait behind a slower one
# Other commands run with the garbage collector nearly off. Here each repository leaves its files behind, in cycles.
_COLLECTOR_THRESHOLDS = (50_000, 0, 0)


class Session:
    """One run of a `bulk` command. The end of its `with` statement stops the workers and deletes every clone."""

    def __init__(self, selection: RepositorySelection, notify: Callable[[str], None]) -> None:
        """Lists the selected repositories. `notify` shows a message about a long wait."""
        self.base = selection.base
        self.pacer = Pacer(notify)
        self.forge = None if selection.forge == "git" else FORGES[selection.forge](selection.url, self.pacer)
        self._git = Git(self.forge.credentials if self.forge else None)
        if self.base is not None:
            self.check_branch_name("--base", self.base)
        self.repositories = select(selection, self.forge)
        self._jobs = selection.jobs

    def __enter__(self) -> Self:
        self._workers = ThreadPoolExecutor(self._jobs)
        self._temporary = TemporaryDirectory(prefix="tfmigrate-iam-", ignore_cleanup_errors=True)
        self._usual_thresholds = gc.get_threshold()
        gc.set_threshold(*_COLLECTOR_THRESHOLDS)
        return self

    def __exit__(self, *error: object) -> None:
        self.pacer.stop()
        self._workers.shutdown(cancel_futures=True)
        self._temporary.cleanup()
        gc.set_threshold(*self._usual_thresholds)

    def map(
        self,
        work: Callable[[T], R],
        items: Sequence[T],
        limit: int | None = None,
        counts: Callable[[R], bool] = lambda value: True,
    ) -> Iterator[R]:
        """Yields `work(item)` for each item in order, and ends once `counts` has been true of `limit` results.

        An item starts only if the limit has room for it, so no more than `limit` pull requests are ever written.
        If the forge rejects the token, the results that are ready still come, and then TokenRejected is raised.
        """
        room = len(items) if limit is None else limit
        waiting = deque(items)
        started: deque[Future[R]] = deque()
        rejection: TokenRejected | None = None
        while True:
            while waiting and not self.pacer.is_stopped and len(started) < min(room, self._jobs * _RESULTS_AHEAD):
                started.append(self._workers.submit(self._work_unless_stopped, work, waiting.popleft()))
            if not started:
                break
            try:
                value = started.popleft().result()
            except TokenRejected as error:
                rejection = error
            except Stopped:
                continue
            else:
                if counts(value):
                    room -= 1
                yield value
        if rejection:
            raise rejection

    def work_on_each(self, work: Callable[[RemoteRepository, Result], None], limit: int | None) -> Iterator[Result]:
        """Calls `work` to fill in a result for each repository, until `limit` of the results count towards it."""

        def result_for(repository: RemoteRepository) -> Result:
            result = Result(repository.name)
            if cut_short := self.attempt(lambda _: work(repository, result), repository):
                result.status, result.detail = cut_short.status, cut_short.detail
            return result

        return self.map(result_for, self.repositories, limit, lambda result: result.counts_towards_limit)

    def attempt(self, work: Callable[[RemoteRepository], R], repository: RemoteRepository) -> R | CutShort:
        """Calls `work`, and returns any failure as a value, so that the other repositories go on."""
        if repository.lookup_error:
            return CutShort("failed", repository.lookup_error)
        if repository.skip_reason:
            return CutShort("skipped", repository.skip_reason)
        try:
            return work(repository)
        except CutShort as raised:
            return CutShort(raised.status, raised.detail)  # A copy, whose traceback keeps no checkout in memory
        except (TokenRejected, Stopped):
            raise
        except Exception as error:
            if isinstance(error, GitDenied) and self.forge:
                self.forge.check_token(repository)  # git cannot tell an expired token from a missing permission
            return CutShort("failed", self._explain(error))

    def clone(self, repository: RemoteRepository) -> Clone:
        """A clone into which nothing has been fetched yet."""
        return Clone(self._git, self.pacer, repository, self.temporary_folder())

    def temporary_folder(self) -> Path:
        """A new folder, which is deleted with the session."""
        return Path(mkdtemp(dir=self._temporary.name)).resolve()

    def pull_request(self, repository: RemoteRepository, branch: str) -> PullRequest | None:
        return self.forge.find(repository, branch) if self.forge else None

    def check_branch_name(self, option: str, name: str) -> None:
        if name.startswith(("-", "refs/")) or not self._git_accepts("check-ref-format", f"refs/heads/{name}"):
            raise BulkError(f"{option}: {name!r} is not a valid name for a branch.")

    def check_identity(self) -> None:
        """Fails once, before any work, if git has no name and address to commit with."""
        if not (self._git_accepts("var", "GIT_AUTHOR_IDENT") and self._git_accepts("var", "GIT_COMMITTER_IDENT")):
            raise BulkError("git does not know who commits: set user.name and user.email with git config --global.")

    def _work_unless_stopped(self, work: Callable[[T], R], item: T) -> R:
        if self.pacer.is_stopped:
            raise Stopped
        try:
            return work(item)
        except TokenRejected:
            self.pacer.stop()
            raise

    def _explain(self, error: Exception) -> str:
        message = str(error) if isinstance(error, BulkError | OSError) else f"Unexpected {error!r}"
        return self.forge.credentials.redact(message) if self.forge else message

    def _git_accepts(self, *arguments: str) -> bool:
        try:
            self._git.run(Path(gettempdir()), *arguments)
        except BulkError:
            return False
        return True
