"""The report of `bulk status`: the progress of a rollout, and what is left to do."""

from collections import Counter
from collections.abc import Sequence

from ... import markdown
from ...audit.model import RISK_LEVELS, UnreadModule
from ...bulk.model import Progress, Result, Stage
from ...document import (
    Alert,
    Document,
    Either,
    Link,
    Listing,
    Name,
    Section,
    Strong,
    Table,
    Text,
    Title,
    counted,
    joined,
)
from ..terminal import echo, echo_data, render
from .audit import RISK_COLOURS, unread_modules_json, unread_modules_section
from .bulk import counted_repositories, result_json
from .common import JSON_VERSION, json_text

_STAGES: dict[Stage, str] = {
    "not-started": "not started",
    "held": "held",
    "open": "open",
    "merged": "merged with import blocks still there",
    "waiting": "waiting for a module",
    "finished": "finished",
    "unread": "could not be read",
}
_BAR_WIDTH = 30
_MERGE_IS_NO_APPLY = (
    "A merge is not an apply. This report reads code and pull requests, never a state: the old constructs are in "
    "force until each environment has applied. `tfmigrate-iam status`, run in a repository, tells which have."
)


def print_dashboard(
    results: Sequence[Result], unvisited: int, unread_modules: Sequence[UnreadModule], format: str
) -> None:
    """Prints the report of `bulk status`. `unvisited` is the number of repositories beyond --limit."""
    if format == "json":
        document = {
            "version": JSON_VERSION,
            "repositories": [result_json(result) | _progress_json(result) for result in results],
            "not_visited": unvisited,
            "stages": _stage_counts(results),
            "unread_modules": unread_modules_json(unread_modules),
        }
        echo_data(json_text(document))
    elif format == "markdown":
        echo_data(markdown.render(_dashboard(results, unvisited, unread_modules)))
    else:
        echo(render(_dashboard(results, unvisited, unread_modules)))


def _dashboard(results: Sequence[Result], unvisited: int, unread_modules: Sequence[UnreadModule]) -> Document:
    counts = _stage_counts(results)
    total, finished = sum(counts.values()), counts["finished"]
    skipped = Counter(result.detail for result in results if result.stage is None)
    gaps = [f"{count} skipped ({reason})" for reason, count in sorted(skipped.items())]
    gaps += [f"{unvisited} beyond --limit"] if unvisited else []
    left_out = f"Not counted: {', '.join(gaps)}." if gaps else None
    if not total:
        return [Title("No repository matches."), left_out]
    callers = {name for module in unread_modules for name in module.callers}
    unsure = sum(result.stage == "finished" and result.repository in callers for result in results)
    unfinished = sorted((result for result in results if result.stage not in (None, "finished")), key=_urgency)
    stages = [(_STAGES[stage], count) for stage, count in counts.items() if count or stage != "unread"]
    return [
        Title(f"{finished} of {counted_repositories(total)} finished"),
        _bar(finished, total),
        Table(["Stage", "Repositories"], stages),
        left_out,
        Alert(_MERGE_IS_NO_APPLY),
        Alert(f"Of those finished, {unsure} may still get old constructs from a module that was not read.")
        if unsure
        else None,
        Section("What needs a person, worst risk first", Listing(map(_line, unfinished))),
        unread_modules_section(unread_modules),
    ]


def _progress_json(result: Result) -> dict[str, object]:
    progress = _progress(result)
    return {
        "stage": result.stage,
        "risk": progress.risk,
        "days_open": progress.days_open,
        "checks": progress.checks,
        "conflicts": progress.conflicts,
        "next_step": progress.next_step if result.stage else "",
    }


def _stage_counts(results: Sequence[Result]) -> dict[Stage, int]:
    counts = Counter(result.stage for result in results)
    return {stage: counts[stage] for stage in _STAGES}


def _progress(result: Result) -> Progress:
    return result.progress or Progress("unread", next_step=result.detail)


def _bar(finished: int, total: int) -> Text:
    """The progress bar. It rounds down, so that it is full only when all are finished."""
    full = _BAR_WIDTH * finished // total
    empty = _BAR_WIDTH - full
    cells = Either(("[", Strong("#" * full, "green"), "-" * empty, "]"), Name("█" * full + "░" * empty))
    return cells, f" {100 * finished // total}%"


def _urgency(result: Result) -> tuple[int, bool, int]:
    """Sorts by risk, with unread code as high. Within a risk, what is stuck comes first, then the longest open."""
    progress = _progress(result)
    risk = progress.risk or ("high" if progress.stage == "unread" else None)
    return RISK_LEVELS.index(risk) if risk else len(RISK_LEVELS), not result.needs_a_person, -(progress.days_open or 0)


def _line(result: Result) -> Text:
    progress = _progress(result)
    risk = Strong(f"{progress.risk} risk", RISK_COLOURS[progress.risk]) if progress.risk else ""
    facts = [risk, "merged" if progress.stage == "merged" else _STAGES[progress.stage]]
    if progress.days_open is not None:
        age = f"for {counted(progress.days_open, 'day')}" if progress.days_open else "for under a day"
        facts[1] = f"open {age}" if progress.stage == "open" else f"merged, cleanup open {age}"
        facts.append("" if progress.checks == "none" else f"checks {progress.checks}")
    facts.append(Strong("conflicts", "red") if progress.conflicts else "")
    link = (" ", Link(progress.url)) if progress.url else ""
    return Strong(Name(result.repository)), ": ", joined(facts), f". {progress.next_step}", link
