"""Gitea and Forgejo: https://docs.gitea.com/api"""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from ..credentials import GITEA_VARIABLES
from ..model import BulkError, NewPullRequest, PullRequest, RemoteRepository
from ..pacing import Pacer
from .api import Json, Refused
from .forge import segment, server_url
from .github_style import GitHubStyle

_NEW_LABEL_COLOUR = "#ededed"


class Gitea(GitHubStyle):
    largest_page: ClassVar[Mapping[str, int]] = {"limit": 50}
    git_user = "oauth2"

    def __init__(self, url: str | None, pacer: Pacer) -> None:
        if not url:
            raise BulkError("--forge gitea needs --url.")
        web_url = server_url(url, "/api/v1")
        super().__init__(web_url, f"{web_url}/api/v1", GITEA_VARIABLES, pacer)

    def add_labels(self, repository: RemoteRepository, pull: PullRequest, labels: Sequence[str]) -> None:
        ids = [self._label_id(repository, name) for name in labels]
        self.api.write("POST", f"{self._path(repository)}/issues/{pull.number}/labels", {"labels": ids})

    def _label_id(self, repository: RemoteRepository, name: str) -> int:
        """Creates a missing label, as the other forges do by themselves."""

        def existing() -> Json:
            return next(
                (label for label in self._labels(repository) if label["name"].casefold() == name.casefold()), None
            )

        new = {"name": name, "color": _NEW_LABEL_COLOUR}
        return int((existing() or self.api.write("POST", f"{self._path(repository)}/labels", new, existing))["id"])

    def _labels(self, repository: RemoteRepository) -> Iterator[Json]:
        yield from self._all_labels(self._path(repository))
        try:
            yield from self._all_labels(f"orgs/{segment(repository.name.partition('/')[0])}")
        except Refused as error:
            if error.status not in (403, 404):  # the owner is a user, or the token may not read organisations
                raise

    def _all_labels(self, owner_path: str) -> Iterator[Json]:
        # These listings have no Link header.
        page = 1
        while labels := self.api.get(f"{owner_path}/labels", page=page, **self.largest_page):
            yield from labels
            page += 1

    def _pulls_from(self, repository: RemoteRepository, branch: str) -> Iterator[Json]:
        # The listing has no filter by branch. `label` keeps the name once the branch is deleted; `ref` does not.
        path = self._pulls_path(repository)
        for pull in self.api.pages(path, state="all"):
            if (pull["head"]["repo_id"], pull["head"]["label"]) == (repository.id, branch):
                # The listing leaves out the teams that were asked for a review.
                yield self.api.get(f"{path}/{pull['number']}") if pull["state"] == "open" else pull

    def _new_pull_json(self, new_pull: NewPullRequest) -> Json:
        branch, base, title, body, draft = new_pull
        return {"head": branch, "base": base, "title": f"WIP: {title}" if draft else title, "body": body}

    def _conflicts(self, data: Json) -> bool | None:
        return False if data["mergeable"] else None  # It is also false for a draft, and until Gitea has checked.

    def _skip_reason(self, data: Json) -> str | None:
        if data["empty"]:
            return "empty"
        if data["mirror"]:
            return "mirror"
        return None if data["has_pull_requests"] else "disabled"

    def _requested_teams(self, data: Json) -> list[str]:
        return [team["name"] for team in data.get("requested_reviewers_teams") or ()]
