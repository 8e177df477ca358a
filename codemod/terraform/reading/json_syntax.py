"""Reads `.tf.json` by translating it to native syntax, so that every analysis is written once."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from ... import hcl
from ...expressions import IDENTIFIER
from ..search.disk import InputError
from .files import Declaration, SourceFile, WhyReadOnly

_LABEL_COUNTS = {"resource": 2, "data": 2, "ephemeral": 2, "module": 1, "variable": 1, "output": 1, "provider": 1}
# Without a schema, JSON does not tell a nested block from an object. These are the blocks that we look into.
_NESTED_LABEL_COUNTS = {
    "backend": 1,
    "cloud": 0,
    "content": 0,
    "dynamic": 1,
    "inline_policy": 0,
    "lifecycle": 0,
    "required_providers": 0,
}


class JsonFile(SourceFile):
    def __init__(self, path: Path, text: str, read_only: WhyReadOnly = "json") -> None:
        super().__init__(path, text, read_only)

    def validate(self) -> None:
        self.declarations  # noqa: B018  Reading them is the check.

    @cached_property
    def declarations(self) -> list[Declaration]:
        try:
            document = json.loads(self.text.removeprefix("\ufeff"))
        except json.JSONDecodeError as error:
            raise InputError(self.path, f"invalid JSON: {error.msg}", error.lineno, error.colno) from None
        except (ValueError, RecursionError):
            raise InputError(self.path, "the JSON has a number too long or a nesting too deep to read") from None
        return [
            Declaration(self, type, labels, self._locate(labels), _block(type, labels, body))
            for _, top in _bodies(document, 0)
            for type, content in top.items()
            for labels, body in _bodies(content, _LABEL_COUNTS.get(type, 0))
            if IDENTIFIER.fullmatch(type)
        ]

    def _locate(self, labels: tuple[str, ...]) -> int:
        position = 0
        for label in labels:
            position = max(position, self.text.find(f'"{label}"', position))
        return position


def _bodies(content: Any, label_count: int) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    if isinstance(content, list):
        for element in content:
            yield from _bodies(element, label_count)
    elif isinstance(content, dict) and not label_count:
        yield (), content
    elif isinstance(content, dict):
        for label, inner in content.items():
            yield from (((label, *labels), body) for labels, body in _bodies(inner, label_count - 1))


def _block(type: str, labels: tuple[str, ...], body: dict[str, Any]) -> str:
    lines = [" ".join([type, *map(hcl.quote, labels), "{"])]
    for name, content in body.items():
        if name in _NESTED_LABEL_COUNTS and type not in ("module", "locals"):
            lines += [_block(name, *nested) for nested in _bodies(content, _NESTED_LABEL_COUNTS[name])]
        elif IDENTIFIER.fullmatch(name):
            is_plain_text = type == "variable" and name != "type"
            lines.append(f"{name} = {_expression(content, is_plain_text)}")
    return "\n".join([*lines, "}"])


def _expression(value: Any, is_plain_text: bool) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_expression(element, is_plain_text) for element in value)}]"
    if isinstance(value, dict):
        entries = (f"{_expression(k, is_plain_text)} = {_expression(v, is_plain_text)}" for k, v in value.items())
        return f"{{{', '.join(entries)}}}"
    if not isinstance(value, str):
        return json.dumps(value)
    if is_plain_text or not re.search(r"[$%]\{", value):
        return hcl.quote(value)
    if value.startswith("${") and value.find("}") == len(value) - 1:
        return f"({value[2:-1]})"
    return f"(<<END_OF_JSON_STRING\n{value}\nEND_OF_JSON_STRING\n)"
