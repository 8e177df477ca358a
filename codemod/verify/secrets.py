"""Finds the names that must not be printed.

Terraform's marks are not enough. A role's `name` can be sensitive while its `id` and `arn`, and all that is built on
them, carry no mark. So whatever is marked once is hidden wherever it turns up.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import Any

from .model import STRING_KEY, Plan, strings_in

HIDDEN = "(sensitive)"
# A shorter secret is hidden only where it is a whole name: as a part, it would match nearly everything.
_SHORTEST_PART = 4
_NAMING_ATTRIBUTES = ("name", "role", "user", "group", "policy_arn")


class Secrets:
    def __init__(self, plan: Plan) -> None:
        self._secrets = set(strings_in(plan.sensitive_variables))
        in_marked_sets: set[str] = set()
        shown: set[str] = set()
        # Other services' marks would mislead: an SSM parameter marks even the role name that it publishes.
        for change in (*plan.changes, *plan.data_sources):
            if not change.type.startswith("aws_iam_"):
                continue
            for values in filter(None, (change.before, change.after)):
                for name, value in values.known.items():
                    marks = values.sensitive.get(name) if isinstance(values.sensitive, dict) else values.sensitive
                    if marks:
                        is_set = marks is True and isinstance(value, list)
                        (in_marked_sets if is_set else self._secrets).update(_marked(value, marks))
                    elif name in _NAMING_ATTRIBUTES and values is change.after and isinstance(value, str):
                        shown.add(value)
        # One sensitive member marks a whole set. The others are told apart by being configured in the open.
        self._secrets |= in_marked_sets - shown
        self._secrets.discard("")
        self._lengths = sorted({len(secret) for secret in self._secrets if len(secret) >= _SHORTEST_PART})

    def reveals(self, text: str) -> bool:
        if not self._secrets:
            return False
        if text in self._secrets or text.rpartition("/")[2] in self._secrets:
            return True
        return any(
            text[start : start + length] in self._secrets
            for length in self._lengths[: bisect(self._lengths, len(text))]
            for start in range(len(text) - length + 1)
        )

    def hide(self, text: str) -> str:
        return HIDDEN if self.reveals(text) else text

    def hide_keys(self, address: str) -> str:
        return re.sub(STRING_KEY, lambda key: HIDDEN if self.reveals(_unquoted(key[0])) else key[0], address)


def _unquoted(key: str) -> str:
    return re.sub(r'\\(["\\])|[$%]([$%]\{)', r"\1\2", key[1:-1])


def _marked(value: Any, marks: Any) -> Iterator[str]:
    if marks is True:
        yield from strings_in(value)
    elif isinstance(marks, dict) and isinstance(value, dict):
        for name, inner in marks.items():
            yield from _marked(value.get(name), inner)
    elif isinstance(marks, list) and isinstance(value, list):
        for member, inner in zip(value, marks, strict=False):
            yield from _marked(member, inner)
