"""SARIF 2.1.0, for code scanning: the output of `audit` and of `rewrite --check`."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ... import __version__
from ...audit.model import Audit, Finding, Place, Repository
from ...document import printable, relative
from ...holds import DOWNLOAD_REMEDY
from ...rewrite.outcome import Failure
from ...rules import RULES
from .common import json_text

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_RULE_INDEXES = {rule.name: index for index, rule in enumerate(RULES)}
LEVELS = {"high": "error", "medium": "warning", "low": "note"}
REWRITE = "Run `tfmigrate-iam rewrite`, which migrates it without a gap in permissions."

Json = dict[str, Any]


def audit_sarif(audit: Audit) -> str:
    """The audit as SARIF. Each repository is a run of its own, because a run's paths all start at one folder."""
    results, errors = defaultdict(list), defaultdict(list)
    names = {repository.top: repository.name for repository in audit.repositories}
    for finding in audit.findings:
        if finding.state != "ignored":
            results[finding.place.repository.top].append(_result(finding))
    for repository, failure in audit.failures:
        errors[repository.top].append(_error(failure, repository.top))
    for repository, folder in audit.not_read:
        errors[repository.top].append(_error(Failure(*folder), repository.top) | {"level": "warning"})
    tops = {name: top for top, name in names.items()}
    for source, callers, remedy in audit.unread_modules:
        for caller in callers:
            errors[tops[caller]].append({"level": "warning", "message": _message(f"{source} was not read. {remedy}")})
    runs = [_run(names.get(top), results[top], errors[top]) for top in dict.fromkeys([*names, *results, *errors])]
    for name, reason in audit.failed_repositories:
        runs.append(_run(name, [], [{"level": "error", "message": _message(reason)}]))
    if len(runs) > 1:  # A lone run leaves the category to whoever uploads it.
        _add_categories(runs)
    return json_text({"$schema": SCHEMA, "version": "2.1.0", "runs": runs})


def _add_categories(runs: list[Json]) -> None:
    """Gives each run a category of its own, because GitHub refuses two runs of one tool and category."""
    seen: Counter[str] = Counter()
    for run in runs:
        name = run["properties"]["repository"]
        seen[name] += 1
        suffix = f" ({seen[name]})" if seen[name] > 1 else ""
        run["automationDetails"] = {"id": f"tfmigrate-iam/{name}{suffix}/"}  # The category ends at the last slash.


def _run(repository: str | None, results: list[Json], errors: list[Json]) -> Json:
    rules = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.title},
            "fullDescription": {"text": rule.explanation},
            "help": {"text": REWRITE},
        }
        for rule in RULES
    ]
    is_successful = all(error["level"] != "error" for error in errors)
    return {
        "tool": {"driver": {"name": "tfmigrate-iam", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": is_successful, "toolExecutionNotifications": errors}],
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {"repository": repository},
    }


def _result(finding: Finding) -> Json:
    """The SARIF result for a construct. A download is not in the repository, so its result is at the module call."""
    repository, address = finding.place.repository, finding.place.address
    place = finding.own_place
    properties = {"address": address, "risk": finding.risk, "cause": finding.cause.code}
    others = [_mention(other, repository) for other in finding.others]
    see = f" See {', '.join(others)}." if others else ""
    return {
        "ruleId": finding.rule,
        "ruleIndex": _RULE_INDEXES[finding.rule],
        "level": LEVELS[finding.risk],
        "message": _message(f"{address}: {finding.reason}{see} {_advice(finding)}"),
        "locations": [_location(place.path, repository.top, place.line)],
        "properties": properties | ({"hold": finding.hold.code} if finding.hold else {}),
    }


def _mention(place: Place, seen_from: Repository) -> str:
    prefix = "" if place.repository.top == seen_from.top else f"{place.repository.name}: "
    return f"{prefix}{relative(place.path, place.repository.top)}:{place.line}"


def _advice(finding: Finding) -> str:
    if hold := finding.hold:
        return f"It is held ({hold.code}): {hold.reason.rstrip('.')}. {hold.remedy}"
    if package := finding.package:
        return f"It is in {' '.join(filter(None, [package.source, package.version]))}. {DOWNLOAD_REMEDY}"
    return REWRITE if finding.state == "automatic" else "`tfmigrate-iam rewrite` leaves it alone, and says why."


def _error(failure: Failure, top: Path) -> Json:
    location = _location(failure.path, top, failure.line, failure.column)
    return {"level": "error", "message": _message(failure.message), "locations": [location]}


def _location(path: Path, top: Path, line: int | None, column: int | None = None) -> Json:
    physical: Json = {"artifactLocation": {"uri": quote(os.fsencode(relative(path, top)))}}
    if line:
        physical["region"] = {"startLine": line} | ({"startColumn": column} if column else {})
    return {"physicalLocation": physical}


def _message(text: str) -> dict[str, str]:
    """A SARIF message with the text escaped: even in plain text, {0} is a placeholder and [a](b) a link."""
    text = re.sub(r"[{}]", r"\g<0>\g<0>", printable(text))
    return {"text": re.sub(r"[\[\]\\]", r"\\\g<0>", text) if "](" in text else text}
