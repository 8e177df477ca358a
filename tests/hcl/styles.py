"""Runs a test on its text as written, and as saved with CRLF and tabs."""

import re

import pytest


def as_written(text: str) -> str:
    return text


def crlf_and_tabs(text: str) -> str:
    return re.sub(r"(?m)^(?:  )+", lambda indent: "\t" * (len(indent[0]) // 2), text).replace("\n", "\r\n")


in_every_style = pytest.mark.parametrize("style", [as_written, crlf_and_tabs])
