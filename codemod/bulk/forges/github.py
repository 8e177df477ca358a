"""GitHub, Enterprise Cloud and Enterprise Server: https://docs.github.com/rest"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from ..credentials import GITHUB_SERVER_VARIABLES, GITHUB_VARIABLES, origin
from ..model import Checks, NewPullRequest, PullRequest, RemoteRepository
from ..pacing import Pacer, WriteLimit
from .api import Json, Refused
from .forge import server_url
from .github_style import GitHubStyle

_HOSTED = re.compile(r"https://(?:api\.|www\.)?(github\.com|[\w-]+\.ghe\.com)")
_HARMLESS_CONCLUSIONS = ("success", "neutral", "skipped")


class GitHub(GitHubStyle):
    write_limit = WriteLimit(seconds_apart=1, per_hour=500)
    headers: ClassVar[Mapping[str, str]] = {"Accept": "application/vnd.github+json"}
    git_user = "x-access-token"

    def __init__(self, url: str | None, pacer: Pacer) -> None:
        web_url = server_url(url or "https://github.com", "/api/v3")
        if hosted := _HOSTED.fullmatch(origin(web_url)):
            super().__init__(f"https://{hosted[1]}", f"https://api.{hosted[1]}", GITHUB_VARIABLES, pacer)
        else:  # a token for github.com must not reach another server
            super().__init__(web_url, f"{web_url}/api/v3", GITHUB_SERVER_VARIABLES, pacer)

    def repositories_of_user(self, name: str) -> Iterator[RemoteRepository]:
        if self._own_login().casefold() == name.casefold():  # only this listing has the private ones
            return self._repositories("user/repos", affiliation="owner")
        return super().repositories_of_user(name)

    def add_labels(self, repository: RemoteRepository, pull: PullRequest, labels: Sequence[str]) -> None:
        self.api.write("POST", f"{self._path(repository)}/issues/{pull.number}/labels", {"labels": labels})

    def _own_login(self) -> str:
        try:
            return str(self.api.get("user")["login"])
        except Refused as error:
            if error.status != 403:  # an app's token belongs to no user
                raise
            return ""

    def _pulls_from(self, repository: RemoteRepository, branch: str) -> Iterator[Json]:
        owner = repository.name.partition("/")[0]
        pulls = self.api.pages(self._pulls_path(repository), head=f"{owner}:{branch}", state="all")
        return (pull for pull in pulls if pull["head"]["ref"] == branch)

    def _new_pull_json(self, new_pull: NewPullRequest) -> Json:
        branch, base, title, body, draft = new_pull
        return {"head": branch, "base": base, "title": title, "body": body, "draft": draft}

    def _check_runs(self, commit_path: str) -> Iterator[Checks]:
        for run in self.api.pages(f"{commit_path}/check-runs", "check_runs"):
            if run["status"] != "completed":
                yield "pending"
            else:
                yield "passing" if run["conclusion"] in _HARMLESS_CONCLUSIONS else "failing"

    def _conflicts(self, data: Json) -> bool | None:
        return None if data["mergeable"] is None else not data["mergeable"]  # Null until GitHub has worked it out

    def _skip_reason(self, data: Json) -> str | None:
        return "disabled" if data.get("disabled") else None

    def _requested_teams(self, data: Json) -> list[str]:
        return [team["slug"] for team in data.get("requested_teams") or ()]
