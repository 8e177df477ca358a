"""The reports of `status`."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...document import (
    Alert,
    Colour,
    Commands,
    Document,
    Either,
    Item,
    Listing,
    Name,
    Section,
    Steps,
    Strong,
    Table,
    Text,
    Title,
    counted,
    relative,
)
from ...status.judging import Leftover
from ...status.surveying import FINISHED, EnvironmentStatus
from .common import JSON_VERSION, json_text

_COLOURS: dict[str, Colour] = {"done": "green", "empty": "green", "unreadable": "red"}
_MOST_ASSUMED = 3
_CHOOSING_A_BACKEND = (
    " Choose a backend first, with `init -reconfigure -backend-config=FILE`, and pass its variables after `--`."
)


def is_all_done(environments: Sequence[EnvironmentStatus]) -> bool:
    return all(environment.readiness in FINISHED for environment in environments)


def summary(environments: Sequence[EnvironmentStatus], cleanup: str | None) -> Document:
    """The result and the next command.

    `cleanup` is the command that covers just these environments, or None if it would find nothing to delete.
    """
    return [
        Title(_result(environments)),
        _alarm(environments),
        Section("Next", Steps(_next_steps(environments, cleanup))),
    ]


def details(environments: Sequence[EnvironmentStatus], base: Path) -> Document:
    rows = (
        [
            Strong(environment.readiness, _colour_of(environment)),
            Name(relative(environment.folder, base)),
            Name(source) if (source := _source_of(environment, base)) else "",
            Name(environment.workspace) if environment.workspace else "",
        ]
        for environment in environments
    )
    rolled_back = [environment for environment in environments if environment.is_rolled_back]
    unfinished = [environment for environment in environments if not environment.is_rolled_back]
    return [
        Table(["Verdict", "Folder", "State", "Workspace"], rows),
        Section("What is left", Listing(_what_is_left(unfinished, base))),
        Section("Old code in use since the rollback", Listing(_what_is_left(rolled_back, base)), folded=True),
        Section("Assumed", Listing(_assumptions(environments, base)), folded=True),
    ]


def _colour_of(environment: EnvironmentStatus) -> Colour:
    return "green" if environment.is_rolled_back else _COLOURS.get(environment.readiness, "yellow")


def _result(environments: Sequence[EnvironmentStatus]) -> str:
    counts = Counter(environment.readiness for environment in environments)
    unseen = counts.pop("unseen", 0)
    tally = ", ".join(f"{count} {readiness}" for readiness, count in counts.items())
    sentences = [f"{counted(counts.total(), 'environment')}: {tally}." if counts else "No state was read."]
    if rolled_back := sum(environment.is_rolled_back for environment in environments):
        sentences.append(f"The rollback is finished in {counted(rolled_back, 'environment')}.")
    sentences += ["There may be others."] if unseen and counts else []
    return " ".join([*sentences, *([] if _may_clean_up(environments) else ["Do not clean up yet."])])


def _may_clean_up(environments: Sequence[EnvironmentStatus]) -> bool:
    return all(environment.readiness in (*FINISHED, "unmigrated") for environment in environments)


def _alarm(environments: Sequence[EnvironmentStatus]) -> Alert | None:
    at_risk = [environment for environment in environments if _is_at_risk(environment)]
    text = f"Do not apply a plain plan: it would revoke grants in {counted(len(at_risk), 'environment')}."
    return Alert(text) if at_risk else None


def _is_at_risk(environment: EnvironmentStatus) -> bool:
    return any(leftover.kind == "unprotected" for leftover in environment.left)


def _next_steps(environments: Sequence[EnvironmentStatus], cleanup: str | None) -> Iterator[Text]:
    found = {environment.readiness for environment in environments}
    kinds = {leftover.kind for environment in environments for leftover in environment.left}
    if "guarded" in kinds:
        yield 'Run the `state rm` commands under "What is left".'
    due = [environment for environment in environments if environment.readiness == "pending"]
    if local := [environment for environment in due if not environment.is_run_remotely]:
        yield _how_to_apply(local)
    if remote := [environment for environment in due if environment.is_run_remotely]:
        yield _how_to_apply_remotely(remote)
    if "unclear" in found:
        yield "Plan and apply each unclear environment. If its plan is empty, pass its grants to `--no-instances`."
    if found & {"unseen", "no-state", "unreadable"}:
        yield 'Make the missing states readable (see "What is left"), or leave their folders out with `--exclude`.'
    if cleanup and _may_clean_up(environments):
        is_by_file = any(environment.state_file for environment in environments)
        condition = ", if this code has no other state" if is_by_file else ""
        yield Either(("`", Name(cleanup), "`"), Name(cleanup)), f" is safe{condition}."
    if any(environment.is_rolled_back for environment in environments) and _may_clean_up(environments):
        yield "Nothing is left to apply. To migrate again, run `tfmigrate-iam rewrite`."
    old_code = (found for environment in environments for found in environment.left if found.kind == "old-code")
    if "unprotected" not in kinds and not all(found.is_rolled_back for found in old_code):
        yield "Old code is in use: `tfmigrate-iam rewrite` migrates it, and `# tfmigrate-iam: ignore` accepts it."


def _how_to_apply(pending: Sequence[EnvironmentStatus]) -> str:
    if any(map(_is_at_risk, pending)):
        return "Run `tfmigrate-iam plan` where grants are at risk. It forgets those that other code takes over."
    how = _CHOOSING_A_BACKEND if any(environment.backend_file for environment in pending) else ""
    return f"Run `tfmigrate-iam plan` in the folder of each pending environment, and apply its plan.{how}"


def _how_to_apply_remotely(pending: Sequence[EnvironmentStatus]) -> str:
    """The step for HCP Terraform, where a workspace that is connected to a repository saves no plan."""
    if any(map(_is_at_risk, pending)):
        first = "give each grant at risk that other code takes over a `removed` block with `destroy = false`"
    else:
        first = "start a run in each pending workspace"
    check = "Pass the run's plan to `tfmigrate-iam verify` before you confirm it."
    return f"Where HCP Terraform runs the plan, {first}. {check}"


def _what_is_left(environments: Sequence[EnvironmentStatus], base: Path) -> Iterator[Item]:
    """An entry for each unfinished environment. Those at risk come first, as Markdown may leave the last ones out."""
    for environment in sorted(environments, key=lambda environment: not _is_at_risk(environment)):
        left = (
            Item(
                (Name(leftover.address), f": {leftover.reason}."),
                Commands(filter(None, [_command_for(environment, leftover, base)])),
            )
            for leftover in environment.left
        )
        cause = environment.cause and f"{environment.cause[0].upper()}{environment.cause[1:]}."
        if cause or environment.left:
            yield Item(Name(_name_of(environment, base)), cause, Listing(left))


def _assumptions(environments: Sequence[EnvironmentStatus], base: Path) -> Iterator[Item]:
    for environment in environments:
        # Before the apply, a grant is more likely to be due than switched off, and the verdict does not depend on it.
        empty = () if environment.readiness == "pending" else environment.assumed_empty
        unseen = environment.unseen_modules
        if empty or unseen:
            yield Item(
                Name(_name_of(environment, base)),
                ("Not in the state, and taken to be switched off by a variable: ", _some(empty)) if empty else None,
                ("Not downloaded, so judged by the state alone: ", Name(", ".join(unseen))) if unseen else None,
            )


def _some(addresses: Sequence[str]) -> Text:
    """The first few addresses, and how many more there are. A published module can have dozens; the JSON lists all."""
    shown, rest = addresses[:_MOST_ASSUMED], addresses[_MOST_ASSUMED:]
    return Name(", ".join(shown)), f" and {len(rest)} more" if rest else ""


def _source_of(environment: EnvironmentStatus, base: Path) -> str | None:
    """Where the state came from."""
    if environment.backend_file:
        return relative(environment.backend_file, base)
    return environment.state_file or environment.location


def _name_of(environment: EnvironmentStatus, base: Path) -> str:
    workspace = environment.workspace and f"workspace {environment.workspace}"
    details = ", ".join(filter(None, [_source_of(environment, base), workspace]))
    return relative(environment.folder, base) + (f" ({details})" if details else "")


def _command_for(environment: EnvironmentStatus, leftover: Leftover, base: Path) -> str | None:
    """The leftover's command, as it is typed in the folder `base`."""
    if not leftover.command or environment.folder == base:
        return leftover.command
    return f"(cd {shlex.quote('./' + relative(environment.folder, base))} && {leftover.command})"


def status_json(environments: Sequence[EnvironmentStatus], base: Path) -> str:
    entries = [
        {
            "path": relative(environment.folder, base),
            "kind": "terragrunt-unit" if environment.is_unit else "root",
            "workspace": environment.workspace,
            "state_file": environment.state_file,
            "backend_file": environment.backend_file and relative(environment.backend_file, base),
            "location": environment.location,
            "verdict": environment.readiness,
            "done": environment.readiness in FINISHED,
            "cause": environment.cause,
            "left": [
                {
                    "kind": leftover.kind,
                    "address": leftover.address,
                    "reason": leftover.reason,
                    "command": _command_for(environment, leftover, base),
                }
                for leftover in environment.left
            ],
            "assumed_empty": environment.assumed_empty,
            "unseen_modules": environment.unseen_modules,
        }
        for environment in environments
    ]
    return json_text({"version": JSON_VERSION, "done": is_all_done(environments), "environments": entries})
