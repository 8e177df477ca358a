"""The report of `plan`."""

from collections.abc import Callable, Sequence

from ...document import (
    Alert,
    Commands,
    Document,
    Item,
    Listing,
    Name,
    Section,
    Steps,
    Text,
    counted,
    grouped_by,
    joined,
)
from ...plan.blocks import Withheld
from ...plan.planning import PlanResult
from .verify import findings_blocks, next_steps, result_title

NOTHING_LEFT = "No plan was saved, and the code is as it was."
CommandLine = Callable[[Sequence[str]], str]  # From the engine's arguments to what the user would type
_ONLY_A_MIGRATION = (
    "`plan` passes nothing but a migration, so apply other changes before or after it, with a plain plan. If you "
    "expected none, check that the backend, the workspace and the variables are those of one environment."
)
_OLD_ATTACHMENT_IS_BACK = (
    "A restored `aws_iam_policy_attachment` cannot be imported, so the apply repeats its grants. "
    "Later applies detach its policy from everyone that it does not list, unless its lists are in `ignore_changes`."
)


def plan_document(result: PlanResult, apply: str, command_line: CommandLine) -> tuple[Document, Document]:
    """The report's summary and details. `apply` is the command that applies the saved plan."""
    verification = result.verification
    title, findings = result_title(verification), findings_blocks(verification)
    withheld = Section("Steps that were left out", Listing(_withheld_items(result.withheld, command_line)))
    if not verification.safe:
        effects = {finding.effect for finding in verification.findings}
        has_other_changes = effects == {"grant"} or not effects.isdisjoint({"change", "destroy"})
        advice = _ONLY_A_MIGRATION if has_other_changes else ""
        return [title, NOTHING_LEFT, withheld, next_steps(verification, advice)], findings
    summary: Document = [
        title,
        _effects(result),
        Alert(_OLD_ATTACHMENT_IS_BACK) if result.restores_old_attachment else None,
        Section(
            "Next",
            Steps(
                [
                    _commit_step(result),
                    Item("Apply the saved plan. Then delete it, since it holds secrets:", Commands([apply])),
                ]
            ),
        ),
    ]
    return summary, [
        Section("Writes to IAM", Listing(map(Name, result.iam_writes))),
        withheld,
        Section("`removed` blocks added", Listing(map(Name, result.forgotten))),
        Section(
            "`removed` blocks deleted, as the code declares these again", Listing(map(Name, result.declared_again))
        ),
        *findings,
    ]


def _effects(result: PlanResult) -> str:
    writes = f"to IAM for {counted(len(result.iam_writes), 'resource')}" if result.iam_writes else "nothing to IAM"
    imports = f" Import blocks were added for {counted(result.imported, 'resource')}, in this plan only."
    return f"The apply writes {writes}.{imports if result.imported else ''}"


def _commit_step(result: PlanResult) -> Text:
    if not result.files:
        return ""
    names = joined((Name(file.path.name) for file in result.files), " and ")
    if not result.forgotten:
        return ("Commit the change to ", names, ": with its old `removed` blocks, this code cannot plan.")
    return ("Commit ", names, ": its `removed` blocks keep other environments from revoking these grants too.")


def _withheld_items(withheld: Sequence[Withheld], command_line: CommandLine) -> list[Item]:
    items = []
    for reason, steps in grouped_by(withheld, lambda step: step.reason).items():
        commands = Commands(command_line(step.command) for step in steps if step.command)
        others = Listing(Name(step.address) for step in steps if not step.command)
        items.append(
            Item(f"No block: {reason}{' Run these, and plan again:' if commands.lines else ''}", commands, others)
        )
    return items
