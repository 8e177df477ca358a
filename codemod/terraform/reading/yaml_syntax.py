# mypy: disable-error-code="import-untyped, misc"
"""Reads YAML with every scalar as a string, so that version 1.10 does not become the number 1.1."""

import re

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.cyaml import CParser
from yaml.resolver import BaseResolver


class _Loader(Composer, CParser, SafeConstructor, BaseResolver):
    """The parser in C is fast. The composer in C would crash on deep nesting, where this one raises an error."""

    def __init__(self, text: str) -> None:
        CParser.__init__(self, text)
        for part in (Composer, SafeConstructor, BaseResolver):
            part.__init__(self)


_Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), ["<"])


def load(text: str) -> object:
    """The document, or None if it is malformed."""
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError):
        return None
