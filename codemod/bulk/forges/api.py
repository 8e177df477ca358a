"""Sends requests to a forge's JSON API. It follows pages, obeys rate limits, and sends the token to no other server."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests

from ... import __version__
from ..credentials import Credentials, origin
from ..model import BulkError, TokenRejected
from ..pacing import NotReady, Pacer, RateLimited, TransientError, WriteLimit

Json = Any

_TIMEOUTS = (15, 120)  # seconds to connect, and between bytes
_MOST_REDIRECTS = 3
_LONGEST_MESSAGE = 300
_BRANCH_NOT_SEEN = re.compile(r"source.branch.*does not exist", re.IGNORECASE)


class Refused(BulkError):
    """An answer with a status from 400 to 499, which a second attempt would not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class NoAnswer(TransientError):
    """The connection failed or timed out."""


class Api:
    def __init__(
        self,
        root: str,
        credentials: Credentials,
        headers: Mapping[str, str],
        largest_page: Mapping[str, int],
        pacer: Pacer,
        limit: WriteLimit | None,
    ) -> None:
        self.root = root
        self._largest_page = largest_page
        self._credentials = credentials
        self._pacer = pacer
        self._limit = limit
        self._session = requests.Session()
        self._session.headers.update({"User-Agent": f"tfmigrate-iam/{__version__}", **headers})
        self._session.auth = self._authorize  # requests would replace a plain header with a login from ~/.netrc

    def get(self, path: str, **query: str | int) -> Json:
        return self._read(f"{self.root}/{path}", query)[0]

    def pages(self, path: str, key: str | None = None, /, **query: str | int) -> Iterator[Json]:
        """The items of every page. Give `key` if each page is an object that has its items under that key."""
        url = f"{self.root}/{path}"
        page, following = self._read(url, {**query, **self._largest_page})
        while True:
            yield from (items := page[key] if key else page)
            if not (items and following):
                return
            # Only the link's query is used: behind a proxy, its host is often not the one that we were given.
            page, following = self._read(f"{url}?{urlsplit(following).query}", {})

    def write(self, method: str, path: str, body: Json, already_done: Callable[[], Json] | None = None) -> Json:
        """Sends a write, and returns the answer.

        For one that must not happen twice, pass `already_done`. It is called after a failure, and returns the result
        if the write took effect all the same.
        """

        def attempt() -> Json:
            with self._pacer.writing(self._limit) if self._limit else nullcontext():
                response = self._send(method, f"{self.root}/{path}", json=body)
                return self._decode(response)

        def attempt_then_look() -> Json:
            try:
                return attempt()
            except RateLimited:
                raise
            except (TransientError, Refused):
                if already_done and (result := already_done()):
                    return result
                raise

        return self._pacer.retry(attempt_then_look)

    def _read(self, url: str, query: Mapping[str, str | int]) -> tuple[Json, str | None]:
        def attempt() -> tuple[Json, str | None]:
            response = self._send("GET", url, params=query)
            for _ in range(_MOST_REDIRECTS):  # a renamed repository redirects
                target = urljoin(response.url, response.headers.get("Location", ""))
                if not response.is_redirect or origin(target) != origin(self.root):
                    break
                response = self._send("GET", target)
            return self._decode(response), response.links.get("next", {}).get("url")

        return self._pacer.retry(attempt)

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._credentials.token}"
        return request

    def _send(self, method: str, url: str, **content: Any) -> requests.Response:
        try:
            return self._session.request(method, url, allow_redirects=False, timeout=_TIMEOUTS, **content)
        except requests.exceptions.SSLError as error:
            advice = "For a private certificate authority, set REQUESTS_CA_BUNDLE and GIT_SSL_CAINFO."
            raise BulkError(f"No secure connection to {origin(url)}: {_first_cause(error)}. {advice}") from None
        except requests.RequestException as error:
            raise NoAnswer(f"No answer from {origin(url)}: {_first_cause(error)}") from None

    def _decode(self, response: requests.Response) -> Json:
        status = response.status_code
        asked = f"{response.request.method} {urlsplit(response.url).path}"
        if status < 300:
            try:
                return response.json()
            except ValueError:
                raise BulkError(f"{asked}: the answer is not JSON. Are --url and --forge right?") from None
        if status < 400:
            target = origin(urljoin(response.url, response.headers.get("Location", "")))
            raise BulkError(f"{asked}: not following a redirect to {target}. If the forge moved there, change --url.")
        explanation = self._credentials.redact(_explanation(response))[:_LONGEST_MESSAGE]
        message = f"{asked}: {status} {explanation}"
        if status == 401:
            raise TokenRejected(
                f"The forge rejected the token in {self._credentials.variable} (401 {explanation}). "
                "It is wrong, revoked or expired. Run again with a new one: the run continues where it stopped."
            )
        if status == 400 and _BRANCH_NOT_SEEN.search(explanation):
            raise NotReady(message)
        seconds = _seconds_to_wait(response.headers)
        if status == 429 or (status == 403 and (seconds is not None or "rate limit" in explanation.lower())):
            raise RateLimited(message, seconds)
        if status == 422 and "submitted too quickly" in explanation:  # GitHub's limit on creating content
            raise RateLimited(message)
        raise TransientError(message) if status >= 500 else Refused(message, status)


def _seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    def timestamp(date: str) -> float:
        return parsedate_to_datetime(date).timestamp()

    with suppress(KeyError, ValueError):
        now = timestamp(headers["Date"]) if "Date" in headers else time.time()  # our clock may differ from theirs
        if after := headers.get("Retry-After"):
            return int(after) if after.isdigit() else timestamp(after) - now
        if headers["X-RateLimit-Remaining"] == "0":
            return int(headers["X-RateLimit-Reset"]) - now + 1
    return None


def _explanation(response: requests.Response) -> str:
    def sentences(value: Json) -> list[str]:
        if isinstance(value, dict):
            known = [value[key] for key in ("message", "errors", "error", "error_description") if key in value]
            return sentences(known) if known else [", ".join(f"{key} {item}" for key, item in value.items())]
        if isinstance(value, list):
            return [sentence for item in value for sentence in sentences(item)]
        return [str(value)] if value else []

    with suppress(ValueError):
        return ": ".join(sentences(response.json())) or response.reason
    return response.reason


def _first_cause(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return _first_cause(cause) if cause else error
