"""Holds the constructs in Terragrunt's `generate` blocks."""

import re
from collections.abc import Iterator
from pathlib import Path

from .. import hcl
from ..rules.holds import REMEDIES
from ..rules.opt_out import MARK
from ..terraform.files import SourceFile
from ..terraform.repository import Repository
from .options import RULE_NAMES, Options
from .outcome import Hold
from .selection import Selection

_PATTERNS = (
    r'resource\s+\\?"?aws_iam_policy_attachment\b',
    r'(?m)^\s*(?:dynamic\s+\\?"?)?inline_policy\\?"?\s*\{',
    r"\bmanaged_policy_arns\s*=",
)


def generated_holds(repository: Repository, selection: Selection, options: Options) -> Iterator[Hold]:
    for path in map(Path, repository.scan.marked_terragrunt):
        if not selection.covers(path):
            continue
        file = SourceFile(path, repository.read(path))
        try:
            outlines = [outline for outline in hcl.skim(file.text) if outline.type == "generate"]
        except hcl.ParseError:
            continue  # Many tools use the .hcl suffix.
        for outline in outlines:
            text = file.text[outline.start : outline.end]
            for rule, pattern in zip(RULE_NAMES, _PATTERNS, strict=True):
                for match in re.finditer(pattern, text) if rule in options.rules and not MARK.search(text) else ():
                    address, line = ".".join(["generate", *outline.labels]), file.line_at(outline.start + match.end())
                    yield Hold(rule, path, line, address, "generated", "Terragrunt generates it", REMEDIES["generated"])
