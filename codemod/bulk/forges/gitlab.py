"""GitLab: https://docs.gitlab.com/api/merge_requests/"""

from collections.abc import Iterator, Sequence
from datetime import datetime

from ..credentials import GITLAB_VARIABLES
from ..model import Checks, Mergeability, NewPullRequest, PullRequest, PullState, RemoteRepository
from ..pacing import Pacer
from .api import Json
from .forge import Forge, segment, server_url

_STATES: dict[str, PullState] = {"opened": "open", "locked": "open", "merged": "merged", "closed": "closed"}
# In any other state, a pipeline has yet to end.
_ENDED_PIPELINES: dict[str, Checks] = {
    "success": "passing",
    "failed": "failing",
    "canceled": "failing",
    "skipped": "none",
}


class GitLab(Forge):
    body_limit = 1_000_000
    git_user = "oauth2"

    def __init__(self, url: str | None, pacer: Pacer) -> None:
        web_url = server_url(url or "https://gitlab.com", "/api/v4")
        super().__init__(web_url, f"{web_url}/api/v4", GITLAB_VARIABLES, pacer)
        self._ids_by_name: dict[str, list[int]] = {}

    def repository(self, name: str) -> RemoteRepository:
        return _repository(self.api.get(f"projects/{segment(name)}"))

    def repositories_of_organisation(self, name: str) -> Iterator[RemoteRepository]:
        # Projects that are only shared with the group belong to someone else.
        return self._projects(f"groups/{segment(name)}/projects", include_subgroups="true", with_shared="false")

    def repositories_of_user(self, name: str) -> Iterator[RemoteRepository]:
        return self._projects(f"users/{segment(name)}/projects")

    def describe(self, repository: RemoteRepository, pull: PullRequest, body: str) -> None:
        self._edit(repository, pull, description=body)

    def close(self, repository: RemoteRepository, pull: PullRequest) -> None:
        self._edit(repository, pull, state_event="close")

    def add_labels(self, repository: RemoteRepository, pull: PullRequest, labels: Sequence[str]) -> None:
        self._edit(repository, pull, add_labels=",".join(labels))

    def _add_reviewers(
        self, repository: RemoteRepository, pull: PullRequest, reviewers: Sequence[str]
    ) -> Sequence[str]:
        # The list is replaced as a whole. Those on it now go first, because the Free tier keeps only the first.
        present = [user["id"] for user in self.api.get(self._pull_path(repository, pull))["reviewers"] or ()]
        wanted = [user_id for name in reviewers for user_id in self._user_ids(name)]
        edited = self._edit(repository, pull, reviewer_ids=list(dict.fromkeys([*present, *wanted])))
        return self._pull_request(edited).reviewers

    def mergeability(self, repository: RemoteRepository, pull: PullRequest) -> Mergeability:
        data = self.api.get(self._pull_path(repository, pull))
        checks: Checks = "none" if "head_pipeline" in data else "unknown"  # It is left out if the token may not see it.
        if pipeline := data.get("head_pipeline"):
            checks = _ENDED_PIPELINES.get(pipeline["status"], "pending")
        # `has_conflicts` is also false until GitLab has checked, and the detailed status names one obstacle only.
        status = data.get("detailed_merge_status")
        if data["has_conflicts"] or status == "conflict":
            return Mergeability(checks, conflicts=True)
        return Mergeability(checks, conflicts=False if status == "mergeable" else None)

    def _user_ids(self, name: str) -> list[int]:
        """One ID, or none if there is no such user."""
        if name not in self._ids_by_name:
            self._ids_by_name[name] = [user["id"] for user in self.api.get("users", username=name)[:1]]
        return self._ids_by_name[name]

    def _edit(self, repository: RemoteRepository, pull: PullRequest, **fields: Json) -> Json:
        return self.api.write("PUT", self._pull_path(repository, pull), fields)

    def _projects(self, path: str, **query: str) -> Iterator[RemoteRepository]:
        return map(_repository, self.api.pages(path, **query, order_by="id", sort="asc"))

    def _pulls_path(self, repository: RemoteRepository) -> str:
        return f"projects/{repository.id}/merge_requests"

    def _comments_path(self, repository: RemoteRepository, pull: PullRequest) -> str:
        return f"{self._pull_path(repository, pull)}/notes"

    def _pulls_from(self, repository: RemoteRepository, branch: str) -> Iterator[Json]:
        pulls = self.api.pages(self._pulls_path(repository), source_branch=branch, state="all")
        return (pull for pull in pulls if pull["source_project_id"] == repository.id)

    def _new_pull_json(self, new_pull: NewPullRequest) -> Json:
        branch, base, title, body, draft = new_pull
        return {
            "source_branch": branch,
            "target_branch": base,
            "title": f"Draft: {title}" if draft else title,
            "description": body,
            "remove_source_branch": True,
        }

    def _pull_request(self, data: Json) -> PullRequest:
        return PullRequest(
            number=data["iid"],
            url=data["web_url"],
            state=_STATES[data["state"]],
            base=data["target_branch"],
            draft=data["draft"],
            body=data["description"] or "",
            author=data["author"]["username"],
            labels=tuple(data["labels"]),
            reviewers=tuple(user["username"] for user in data["reviewers"] or ()),
            opened_at=datetime.fromisoformat(data["created_at"]),
        )


def _repository(data: Json) -> RemoteRepository:
    reasons = {
        "archived": data.get("archived"),
        "empty": data.get("empty_repo"),
        "mirror": data.get("mirror"),
        "disabled": data.get("merge_requests_access_level") == "disabled" or data.get("marked_for_deletion_on"),
    }
    return RemoteRepository(
        name=data["path_with_namespace"],
        clone_url=data["http_url_to_repo"],
        default_branch=data.get("default_branch"),
        id=data["id"],
        topics=tuple(data.get("topics") or ()),
        fork=bool(data.get("forked_from_project")),
        public=data.get("visibility") == "public",
        ssh_url=data.get("ssh_url_to_repo"),
        skip_reason=next((reason for reason, applies in reasons.items() if applies), None),
    )
