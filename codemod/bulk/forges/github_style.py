"""The part of GitHub's API that Gitea and Forgejo copy."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from datetime import datetime
from urllib.parse import quote

from ..model import Checks, Mergeability, PullRequest, RemoteRepository
from .api import Json, Refused
from .forge import Forge, segment

_COMMIT_STATES: dict[str, Checks] = {"failure": "failing", "error": "failing", "pending": "pending"}
_WORST_FIRST: tuple[Checks, ...] = ("failing", "pending", "unknown", "passing", "none")


class GitHubStyle(Forge):
    def repository(self, name: str) -> RemoteRepository:
        return self._repository(self.api.get(f"repos/{quote(name)}"))

    def repositories_of_organisation(self, name: str) -> Iterator[RemoteRepository]:
        return self._repositories(f"orgs/{segment(name)}/repos")

    def repositories_of_user(self, name: str) -> Iterator[RemoteRepository]:
        return self._repositories(f"users/{segment(name)}/repos")

    def _add_reviewers(
        self, repository: RemoteRepository, pull: PullRequest, reviewers: Sequence[str]
    ) -> Sequence[str]:
        people = [name for name in reviewers if "/" not in name]
        teams = [name.partition("/")[2] for name in reviewers if "/" in name]
        path = self._pull_path(repository, pull)
        self.api.write("POST", f"{path}/requested_reviewers", {"reviewers": people, "team_reviewers": teams})
        return self._pull_request(self.api.get(path)).reviewers

    def yet_to_review(self, repository: RemoteRepository, pull: PullRequest, reviewers: Sequence[str]) -> Sequence[str]:
        reviews = self.api.pages(f"{self._pull_path(repository, pull)}/reviews")
        given = (
            review for review in reviews if review["user"] and review["state"] not in ("PENDING", "REQUEST_REVIEW")
        )
        authors = {review["user"]["login"].casefold() for review in given}

        def has_reviewed(name: str) -> bool:
            if "/" in name:  # a review does not say which team its author answered for, so any review counts
                return bool(authors)
            return name.casefold() in authors

        return [name for name in reviewers if not has_reviewed(name)]

    def mergeability(self, repository: RemoteRepository, pull: PullRequest) -> Mergeability:
        data = self.api.get(self._pull_path(repository, pull))
        commit_path = f"{self._path(repository)}/commits/{segment(data['head']['sha'])}"
        found: set[Checks] = {"none"}
        for ask in (self._commit_status, self._check_runs):
            try:
                found.update(ask(commit_path))
            except Refused:  # A token may lack the permission to read them.
                found.add("unknown")
        return Mergeability(min(found, key=_WORST_FIRST.index), self._conflicts(data))

    def _commit_status(self, commit_path: str) -> Iterator[Checks]:
        combined = self.api.get(f"{commit_path}/status")
        if combined["total_count"]:  # A commit without any status is `pending` too.
            yield _COMMIT_STATES.get(combined["state"], "passing")

    def _check_runs(self, commit_path: str) -> Iterator[Checks]:
        """The results of a second kind of check, which only GitHub has."""
        return iter(())

    @abstractmethod
    def _conflicts(self, data: Json) -> bool | None: ...

    @abstractmethod
    def _skip_reason(self, data: Json) -> str | None: ...

    @abstractmethod
    def _requested_teams(self, data: Json) -> list[str]: ...

    def _path(self, repository: RemoteRepository) -> str:
        return f"repos/{quote(repository.name)}"

    def _pulls_path(self, repository: RemoteRepository) -> str:
        return f"{self._path(repository)}/pulls"

    def _comments_path(self, repository: RemoteRepository, pull: PullRequest) -> str:
        return f"{self._path(repository)}/issues/{pull.number}/comments"

    def _repositories(self, path: str, **query: str) -> Iterator[RemoteRepository]:
        return map(self._repository, self.api.pages(path, **query))

    def _repository(self, data: Json) -> RemoteRepository:
        return RemoteRepository(
            name=data["full_name"],
            clone_url=data["clone_url"],
            default_branch=data.get("default_branch"),
            id=data["id"],
            topics=tuple(data.get("topics") or ()),
            kilobytes=data.get("size"),
            fork=data["fork"],
            # In Gitea, a repository that is not private is still hidden if its owner is.
            public=not data.get("private", True) and data["owner"].get("visibility", "public") == "public",
            ssh_url=data.get("ssh_url"),
            skip_reason="archived" if data.get("archived") else self._skip_reason(data),
        )

    def _pull_request(self, data: Json) -> PullRequest:
        owner = data["base"]["repo"]["owner"]["login"]
        people = [user["login"] for user in data.get("requested_reviewers") or () if user]
        return PullRequest(
            number=data["number"],
            url=data["html_url"],
            state="merged" if data.get("merged_at") else data["state"],
            base=data["base"]["ref"],
            draft=data.get("draft", False),
            body=data["body"] or "",
            author=data["user"]["login"] if data["user"] else "",
            labels=tuple(label["name"] for label in data["labels"] or ()),
            reviewers=(*people, *(f"{owner}/{team}" for team in self._requested_teams(data))),
            opened_at=datetime.fromisoformat(data["created_at"]),
        )
