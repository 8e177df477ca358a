"""The reports of `audit` and `bulk audit`: one document for people, and JSON."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from ...audit.model import CAUSES, RISK_LEVELS, Audit, Finding, Place, Repository, RiskLevel, UnreadModule
from ...document import (
    Alert,
    Block,
    Cell,
    Colour,
    Document,
    Either,
    Item,
    Listing,
    Name,
    Section,
    Strong,
    Table,
    Tasks,
    Text,
    Title,
    counted,
    grouped_by,
    joined,
    printable,
    relative,
)
from ...rewrite.wording import construct_name, said_of, with_names
from ..terminal import echo, echo_data
from .common import JSON_VERSION, failure_lines, json_text, print_report
from .rewrite import failure_json, hold_json, package_json
from .sarif import audit_sarif

RISK_COLOURS: dict[RiskLevel, Colour] = {"high": "red", "medium": "yellow", "low": "cyan"}
# The cells of a bar, one for each risk. In a terminal they differ in shape too, so that a log needs no colour.
_BLOCKS, _ASCII_BLOCKS, _SQUARES = "█▒░", "#=-", "🟥🟨🟦"
_BAR_WIDTH = 12
_MOST_FOLDERS = 10
_MOST_NAMES = 4
_CROWDED = 0.75  # A folder with more than this share of all constructs is shown as its subfolders.
_NOT_AUTOMATIC = {
    "version-cap": "held by a pinned old version",
    "downloaded": "in a downloaded module, which needs a newer version",
    "error": "in a module with an error",
    "ignored": "opted out by a comment",
}


class _Tally(NamedTuple):
    """How many constructs the whole audit, one repository or one folder has, by risk."""

    name: str
    by_risk: dict[RiskLevel, int]
    automatic: int

    @staticmethod
    def of(name: str, findings: Sequence[Finding]) -> "_Tally":
        counts = Counter(finding.risk for finding in findings)
        automatic = sum(finding.state == "automatic" for finding in findings)
        return _Tally(name, {risk: counts[risk] for risk in RISK_LEVELS}, automatic)

    @property
    def total(self) -> int:
        return sum(self.by_risk.values())


class _NotAutomatic(NamedTuple):
    """The constructs that `rewrite` leaves alone for one reason."""

    code: str  # That of a hold, or else the constructs' state
    option: str | None  # The option of `rewrite` that lifts it
    constructs: int


def print_audit(audit: Audit, format: str, summary_only: bool) -> None:
    """Prints the errors on standard error, and then the report."""
    for repository, failure in audit.failures:
        prefix = f"{printable(repository.name)}: " if repository.is_clone else ""
        echo(prefix + "\n".join(failure_lines(failure, repository.base)), err=True)
    for name, reason in audit.failed_repositories:
        echo(f"{printable(name)}: {click.style('error', fg='red', bold=True)}: {printable(reason)}", err=True)
    if format == "json":
        echo_data(_audit_json(audit, summary_only))
    elif format == "sarif":
        echo_data(audit_sarif(audit))
    else:
        print_report(format, _summary(audit), _details(audit, summary_only, with_failures=format == "markdown"))


# For people


def _summary(audit: Audit) -> Document:
    """The first screen: how exposed the code is, how much is automatic, and the next command."""
    head: list[Block] = [Title(_headline(audit)), Alert(gaps) if (gaps := " ".join(_gaps(audit))) else None]
    if not audit.findings:
        return head
    return [*head, Listing(_causes(audit)), _bars(audit), _automatic(audit)]


def _causes(audit: Audit) -> Iterator[Text]:
    """A line for each cause that occurs, with its count and risk."""
    counts = Counter(finding.cause for finding in audit.findings)
    labels = {cause: f"{counts[cause]} {cause.risk}" for cause in CAUSES if counts[cause]}
    width = max(map(len, labels.values())) + 2
    for cause, label in labels.items():
        gap = Either(" " * (width - len(label)), ": ")
        yield _cells(cause.risk, 1), " ", Strong(label, RISK_COLOURS[cause.risk]), gap, cause.summary


def _details(audit: Audit, summary_only: bool, with_failures: bool) -> Document:
    unread = [(Name(name), reason) for name, reason in audit.failed_repositories]
    unread += [(_path(at, failure.path, failure.line), failure.message) for at, failure in audit.failures]
    items = [said_of([place], reason) for place, reason in unread] if with_failures else []
    for text, alike in grouped_by(audit.not_read, lambda found: found[1].text).items():
        items.append(said_of([_path(repository, folder.path) for repository, folder in alike], text))
    by_risk = {} if summary_only else grouped_by(audit.findings, lambda finding: finding.risk)
    findings = (_findings(risk, alike) for risk, alike in by_risk.items())
    return [Section("Not read", Listing(items)), unread_modules_section(audit.unread_modules), *findings]


def unread_modules_section(modules: Sequence[UnreadModule]) -> Section:
    lines = ((Name(source), f", {counted(len(callers), 'caller')}. {remedy}") for source, callers, remedy in modules)
    return Section("Modules that were not read", Listing(lines))


def unread_modules_json(modules: Sequence[UnreadModule]) -> list[dict[str, object]]:
    return [{"source": module.source, "callers": module.callers, "remedy": module.remedy} for module in modules]


def _headline(audit: Audit) -> Text:
    """The report's title, such as `12 old IAM constructs in 3 of 40 repositories`."""
    names = [repository.name for repository in audit.repositories]
    what = counted(len(audit.findings), "old IAM construct") if audit.findings else "No old IAM constructs"
    has_gaps = audit.not_read or audit.unread_modules or not audit.is_complete
    what += " in what was read of " if has_gaps and not audit.findings else " in "
    if len(names) == 1:
        return what, Name(names[0])
    affected = len({finding.place.repository for finding in audit.findings})
    share = f"{affected} of " if 0 < affected < len(names) else ""
    return f"{what}{share}{len(names)} repositories"


def _gaps(audit: Audit) -> Iterator[str]:
    """Sentences about what the counts leave out."""
    if audit.failures:
        yield f"The counts may be too low: the code has {counted(len(audit.failures), 'error')}."
    if audit.not_read:
        yield f"{counted(len(audit.not_read), 'folder')} could not be read."
    if audit.unread_modules:
        yield f"The counts leave out {counted(len(audit.unread_modules), 'called module')}."
    for status, alike in grouped_by(audit.unread, lambda unread: unread[1]).items():
        repositories = counted(len(alike), "repository", "repositories")
        reasons = ", ".join(sorted({reason for _, _, reason in alike}))
        yield f"{repositories} could not be read." if status == "failed" else f"{repositories} skipped: {reasons}."


def _automatic(audit: Audit) -> Block:
    def words(obstacle: _NotAutomatic) -> str:
        lifted = f", which `{obstacle.option}` lifts" if obstacle.option else ""
        return f"{obstacle.constructs} {_NOT_AUTOMATIC.get(obstacle.code, f'held as `{obstacle.code}`')}{lifted}"

    total, rest = _Tally.of("", audit.findings), _obstacles(audit)
    command = "bulk open" if any(repository.is_clone for repository in audit.repositories) else "rewrite"
    preview = ["tfmigrate-iam", command, "--dry-run"]
    preview += ["--fit-pins"] if any(obstacle.option == "--fit-pins" for obstacle in rest) else []
    has_diff = total.automatic or "--fit-pins" in preview
    percent = 100 * total.automatic // total.total  # Rounded down, so that 100% means all.
    return Section(
        f"Automatic: {total.automatic} of {total.total} ({percent}%)",
        Listing(map(words, rest)),
        ("Next, with the same arguments: ", Strong(f"`{' '.join(preview)}`")) if has_diff else None,
    )


def _bars(audit: Audit) -> Block:
    """A row for each repository with constructs or, where there is only one repository, for each of its folders."""
    is_one = len(audit.repositories) == 1
    tallies = [tally for tally in (_by_folder(audit) if is_one else _by_repository(audit)) if tally.total]
    if len(tallies) < 2:
        return None
    shown = tallies[:_MOST_FOLDERS] if is_one and len(tallies) > _MOST_FOLDERS + 1 else tallies
    # Each risk that occurs gets at least one cell, which the scale leaves room for.
    scale = min(1.0, (_BAR_WIDTH - 2) / max(tally.total for tally in shown))
    rows: list[list[Cell]] = []
    for tally in shown:
        bar = tuple(_cells(risk, max(1, round(count * scale))) for risk, count in tally.by_risk.items() if count)
        name = "this folder" if is_one and tally.name == "." else Name(tally.name)
        rows.append([name, bar, *(count or "" for count in tally.by_risk.values()), tally.automatic])
    if rest := tallies[len(shown) :]:
        counts = (sum(tally.by_risk[risk] for tally in rest) or "" for risk in RISK_LEVELS)
        rows.append([f"{len(rest)} more folders", "", *counts, sum(tally.automatic for tally in rest)])
    return Table(["Folder" if is_one else "Repository", "", "High", "Medium", "Low", "Automatic"], rows)


def _cells(risk: RiskLevel, count: int) -> Text:
    blocks = _BLOCKS if (sys.stdout.encoding or "").lower().startswith("utf") else _ASCII_BLOCKS
    position = RISK_LEVELS.index(risk)
    return Either(Strong(blocks[position] * count, RISK_COLOURS[risk]), _SQUARES[position] * count)


def _findings(risk: RiskLevel, findings: Sequence[Finding]) -> Section:
    """The section for one risk. Its constructs are grouped by reason, except that low risks get one line each."""
    heading = Either(Strong(f"{risk.capitalize()} risk", RISK_COLOURS[risk]), f"{risk.capitalize()} risk")
    if risk == "low":
        return Section(heading, Tasks(joined([_title(finding), _state(finding)], "  ") for finding in findings))
    by_reason = grouped_by(findings, lambda finding: finding.reason)
    return Section(
        heading, Listing(Item(with_names(reason), Tasks(map(_task, alike))) for reason, alike in by_reason.items())
    )


def _title(finding: Finding) -> Text:
    return _where(finding.place), "  ", construct_name(finding.rule, finding.place.address)


def _state(finding: Finding) -> str:
    if finding.state == "automatic":
        return ""
    return f"(held as `{finding.hold.code}`)" if finding.hold else f"({_NOT_AUTOMATIC[finding.state]})"


def _task(finding: Finding) -> Item:
    policies = _first_few(list(map(Name, finding.policies)))
    principals = _first_few([(f"{kind} ", Name(name)) for kind, name in finding.principals])
    others = _first_few([_where(place, finding.place.repository) for place in finding.others], finding.has_more_others)
    lines = [joined([policies, principals], " for "), others and ("See ", others), _why_not_automatic(finding)]
    return Item(_title(finding), Listing(lines))


def _why_not_automatic(finding: Finding) -> Text:
    if finding.state == "downloaded" and (package := finding.package):
        version = Name(package.version) if package.version else "(version not known)"
        return "Downloaded from ", Name(package.source), " ", version, ", called at ", _where(finding.own_place)
    if hold := finding.hold:
        return f"Held as `{hold.code}`: ", with_names(hold.reason), f"; `{hold.option}` lifts it" if hold.option else ""
    return _NOT_AUTOMATIC.get(finding.state, "").capitalize()


def _first_few(names: Sequence[Text], has_more: bool = False) -> Text:
    rest = len(names) - _MOST_NAMES
    if rest <= 1:
        return joined(names)
    return joined(names[:_MOST_NAMES]), f" and {'over ' if has_more else ''}{rest} more"


def _where(place: Place, seen_from: Repository | None = None) -> Name:
    return _path(place.repository, place.path, place.line, is_known=place.repository == seen_from)


def _path(repository: Repository, path: Path, line: int | None = None, is_known: bool = False) -> Name:
    """A path with its line. A cloned repository's name comes first, unless the reader knows which one is meant."""
    prefix = f"{repository.name}: " if repository.is_clone and not is_known else ""
    return Name(prefix + relative(path, repository.base) + (f":{line}" if line else ""))


# JSON


def _audit_json(audit: Audit, summary_only: bool) -> str:
    """The audit as JSON. Fields are named one by one, so that a change to our types cannot change the format."""
    rest = [{"code": code, "option": option, "constructs": count} for code, option, count in _obstacles(audit)]
    document = {
        "version": JSON_VERSION,
        "complete": audit.is_complete,
        "summary": _counts(_Tally.of("", audit.findings)) | {"obstacles": rest},
        "repositories": [{"name": tally.name} | _counts(tally) for tally in _by_repository(audit)],
        "unread": [{"name": name, "status": status, "detail": detail} for name, status, detail in audit.unread],
        "failures": [{"repository": at.name} | failure_json(failure, at.base) for at, failure in audit.failures],
        "unread_modules": unread_modules_json(audit.unread_modules),
        "not_read": [
            {"repository": repository.name, "path": relative(folder.path, repository.base), "text": folder.text}
            for repository, folder in audit.not_read
        ],
    }
    return json_text(document if summary_only else document | {"constructs": list(map(_construct, audit.findings))})


def _counts(tally: _Tally) -> dict[str, object]:
    risks = {str(risk): count for risk, count in tally.by_risk.items()}
    return {"constructs": tally.total, **risks, "automatic": tally.automatic}


def _construct(finding: Finding) -> dict[str, object]:
    base = finding.place.repository.base
    return _place(finding.place) | {
        "rule": finding.rule,
        "risk": finding.risk,
        "cause": finding.cause.code,
        "reason": finding.reason,
        "policy_arn": finding.policy_arn,
        "policies": finding.policies,
        "principals": [{"kind": kind, "name": name} for kind, name in finding.principals],
        "fight": finding.is_fight,
        "others": list(map(_place, finding.others)),
        "more_others": finding.has_more_others,
        "state": finding.state,
        "hold": hold_json(finding.hold, base) if finding.hold else None,
        "module": package_json(finding.package, base) if finding.package else None,
    }


def _place(place: Place) -> dict[str, object]:
    path = relative(place.path, place.repository.base)
    return {"repository": place.repository.name, "path": path, "line": place.line, "address": place.address}


# The counts


def _by_repository(audit: Audit) -> list[_Tally]:
    """A tally for each repository, worst first. Those with no findings come last."""
    groups = {repository: list[Finding]() for repository in audit.repositories}
    for finding in audit.findings:
        groups.setdefault(finding.place.repository, []).append(finding)
    return _worst_first(_Tally.of(repository.name, findings) for repository, findings in groups.items())


def _by_folder(audit: Audit) -> list[_Tally]:
    """A tally for each folder of a single repository. One that has most constructs is shown as its subfolders."""
    groups: dict[Path, list[Finding]] = {}
    crowded, findings = Path(), audit.findings
    while findings:
        below = defaultdict(list)
        for finding in findings:
            below[Path(*finding.own_place.path.parent.parts[: len(crowded.parts) + 1])].append(finding)
        largest = max(below, key=lambda folder: len(below[folder]))
        is_crowded = largest != crowded and len(below[largest]) > _CROWDED * len(audit.findings)
        crowded, findings = largest, below.pop(largest) if is_crowded else []
        groups |= below
    base = audit.repositories[0].base
    return _worst_first(_Tally.of(relative(folder, base), group) for folder, group in groups.items())


def _obstacles(audit: Audit) -> list[_NotAutomatic]:
    """The reasons for which `rewrite` leaves constructs alone, with their counts, most frequent first."""
    counts = Counter(
        (finding.hold.code, finding.hold.option) if finding.hold else (finding.state, None)
        for finding in audit.findings
        if finding.state != "automatic"
    )
    return [_NotAutomatic(code, option, count) for (code, option), count in counts.most_common()]


def _worst_first(tallies: Iterable[_Tally]) -> list[_Tally]:
    return sorted(tallies, key=lambda tally: ([-count for count in tally.by_risk.values()], tally.name))
