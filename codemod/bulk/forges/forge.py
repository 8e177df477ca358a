"""What the forges with an API have in common. An adapter supplies its paths and field names."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import ClassVar
from urllib.parse import quote, urlsplit

from ..credentials import Credentials, origin, read_token
from ..model import BulkError, Mergeability, NewPullRequest, PullRequest, RemoteRepository, names_missing_from
from ..pacing import Pacer, WriteLimit
from .api import Api, Json, Refused

_NO_SUCH_REVIEWER = (404, 422)  # Unknown, or without access to the repository


class Forge(ABC):
    body_limit: ClassVar[int] = 65_535  # bytes
    write_limit: ClassVar[WriteLimit | None] = None
    headers: ClassVar[Mapping[str, str]] = {}
    largest_page: ClassVar[Mapping[str, int]] = {"per_page": 100}
    git_user: ClassVar[str]

    def __init__(self, web_url: str, api_url: str, token_variables: Sequence[str], pacer: Pacer) -> None:
        self.web_url = web_url
        self.credentials = Credentials(origin(web_url), self.git_user, *read_token(token_variables))
        self.api = Api(api_url, self.credentials, self.headers, self.largest_page, pacer, self.write_limit)

    def name_of(self, reference: str) -> str:
        """Accepts OWNER/NAME or a repository's address on this forge, and returns OWNER/NAME."""
        host = urlsplit(self.web_url).hostname
        name = reference.removeprefix(f"{self.web_url}/").removeprefix(f"git@{host}:").strip("/").removesuffix(".git")
        parts = name.split("/")
        if len(parts) < 2 or ":" in name or {"", ".", ".."} & set(parts):
            raise BulkError(f"Expected OWNER/NAME or a repository's address under {self.web_url}.")
        return name

    def check_token(self, repository: RemoteRepository) -> None:
        """Raises TokenRejected if the forge no longer accepts the token."""
        with suppress(BulkError):
            self.repository(repository.name)

    def find(self, repository: RemoteRepository, branch: str) -> PullRequest | None:
        """The open pull request from the branch, or else the latest."""
        pulls = map(self._pull_request, self._pulls_from(repository, branch))
        return max(pulls, key=lambda pull: (pull.state == "open", pull.number), default=None)

    def open(self, repository: RemoteRepository, new_pull: NewPullRequest) -> PullRequest:
        def already_open() -> Json:
            pulls = self._pulls_from(repository, new_pull.branch)
            return next((pull for pull in pulls if self._pull_request(pull).state == "open"), None)

        path = self._pulls_path(repository)
        return self._pull_request(self.api.write("POST", path, self._new_pull_json(new_pull), already_open))

    def describe(self, repository: RemoteRepository, pull: PullRequest, body: str) -> None:
        self.api.write("PATCH", self._pull_path(repository, pull), {"body": body})

    def close(self, repository: RemoteRepository, pull: PullRequest) -> None:
        self.api.write("PATCH", self._pull_path(repository, pull), {"state": "closed"})

    def comment_once(self, repository: RemoteRepository, pull: PullRequest, text: str) -> None:
        """Posts a comment, unless an earlier attempt has posted the same."""
        path = self._comments_path(repository, pull)

        def already_posted() -> Json:
            comments = self.api.pages(path)
            return next((comment for comment in comments if comment["body"].split() == text.split()), None)

        if not already_posted():
            self.api.write("POST", path, {"body": text}, already_posted)

    def request_reviews(self, repository: RemoteRepository, pull: PullRequest, names: Sequence[str]) -> list[str]:
        """Asks these users and teams for a review, and returns those whom the forge would not add."""
        try:
            left_out = names_missing_from(self._add_reviewers(repository, pull, names), names)
        except Refused as error:
            if error.status not in _NO_SUCH_REVIEWER:
                raise
            left_out = list(names)
        if len(names) == 1:
            return left_out
        # One bad name makes a forge refuse the whole request, so each now gets a request of its own.
        return [name for name in left_out if self.request_reviews(repository, pull, [name])]

    @abstractmethod
    def mergeability(self, repository: RemoteRepository, pull: PullRequest) -> Mergeability: ...

    @abstractmethod
    def repository(self, name: str) -> RemoteRepository: ...

    @abstractmethod
    def repositories_of_organisation(self, name: str) -> Iterator[RemoteRepository]: ...

    @abstractmethod
    def repositories_of_user(self, name: str) -> Iterator[RemoteRepository]: ...

    @abstractmethod
    def add_labels(self, repository: RemoteRepository, pull: PullRequest, labels: Sequence[str]) -> None: ...

    def yet_to_review(self, repository: RemoteRepository, pull: PullRequest, reviewers: Sequence[str]) -> Sequence[str]:
        """Those of `reviewers` who have not reviewed. Needed where a review takes its author off the list."""
        return reviewers

    @abstractmethod
    def _add_reviewers(
        self, repository: RemoteRepository, pull: PullRequest, reviewers: Sequence[str]
    ) -> Sequence[str]:
        """Returns who is asked for a review afterwards: a forge may drop a name without saying so."""

    @abstractmethod
    def _pulls_path(self, repository: RemoteRepository) -> str: ...

    @abstractmethod
    def _comments_path(self, repository: RemoteRepository, pull: PullRequest) -> str: ...

    @abstractmethod
    def _pulls_from(self, repository: RemoteRepository, branch: str) -> Iterator[Json]:
        """The pull requests from this branch, in every state. A fork's branch of the same name is not it."""

    @abstractmethod
    def _new_pull_json(self, new_pull: NewPullRequest) -> Json: ...

    @abstractmethod
    def _pull_request(self, data: Json) -> PullRequest: ...

    def _pull_path(self, repository: RemoteRepository, pull: PullRequest) -> str:
        return f"{self._pulls_path(repository)}/{pull.number}"


def segment(name: str) -> str:
    """A name as one part of a URL's path."""
    return quote(name, safe="")


def server_url(url: str, api_suffix: str) -> str:
    """The address of the forge's web pages. `url` may be that or the address of its API."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "@" in parts.netloc or parts.query or parts.fragment:
        raise BulkError("--url must look like https://HOST or https://HOST/PATH, with no user name or token in it.")
    return origin(url) + parts.path.rstrip("/").removesuffix(api_suffix)
