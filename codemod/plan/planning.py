"""The `plan` command: plans, adds the blocks that the plan shows to be missing, plans again, and verifies.

Besides the plans that the user sees, the engine may be asked two things that no ordinary plan shows: what a role's
own arguments list, and whether the resources that it forgets still exist.
"""

import shutil
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ..document import counted
from ..iam.catalog import OLD_ATTACHMENT
from ..migration import removed_block
from ..processes import ignore_signals, signals_raise_interrupted
from ..rewrite.handover.moves import MoveToRoot
from ..rewrite.outcome import FileChange
from ..rewrite.versions import IMPORTS_NEED
from ..terraform.engines import Engine
from ..verify.judge import ONLY_IN_STATE, Verification, verify_plan
from ..verify.model import Attributes, Change, Plan
from ..verify.secrets import Secrets
from .blocks import Import, Withheld, engine_meets, find_forgets, find_imports, roles_in_doubt
from .engine_runs import PlanFailed, Planner, SavedPlan
from .folder import SWITCH_ON, PlanningFolder, blocks_for_one_plan

_TAKEN_OVER = "Another resource has taken its grants over, and a destroy would revoke them."


class PlanResult(NamedTuple):
    verification: Verification
    withheld: list[Withheld]
    imported: int  # By blocks that were written for this plan
    iam_writes: list[str]  # The addresses of the resources for which the apply writes to IAM
    restores_old_attachment: bool
    forgotten: list[str]  # The addresses in the `removed` blocks that were added
    declared_again: list[str]  # And in those that were deleted
    files: list[FileChange]  # The changes to commit. There are none unless the plan is safe.


def plan_exactly(
    engine: Engine, arguments: Sequence[str], allow: Sequence[str], out: Path, say: Callable[[str], None]
) -> PlanResult:
    """Save a verified plan as `out`, or leave nothing behind.

    Raises PlanFailed, Interrupted, InputError, PlanError, OSError and the exceptions of `Engine`.
    """
    folder = PlanningFolder(engine.folder)
    with signals_raise_interrupted(), folder.in_use(), tempfile.TemporaryDirectory(prefix="tfmigrate-iam-") as scratch:
        try:
            planning = _Planning(Planner(engine, arguments, Path(scratch)), folder, say)
            saved = planning.plan_until_exact()
            verification = planning.verify(saved.content, allow)
        finally:
            ignore_signals()
        if not verification.safe:
            return planning.result(saved.content, verification, [])
        folder.add_removed_blocks(list(planning.removed_blocks.values()), saved.content.engine)
        try:
            shutil.move(saved.path, out)
        except OSError:
            out.unlink(missing_ok=True)  # A full disk leaves a part of it.
            raise
        return planning.result(saved.content, verification, folder.keep())


class _Planning:
    """The blocks that one run has gathered, and what its plans have shown."""

    def __init__(self, planner: Planner, folder: PlanningFolder, say: Callable[[str], None]) -> None:
        self._planner, self._folder, self._say = planner, folder, say
        self._imports: dict[str, Import] = {}
        self._moves: dict[MoveToRoot, None] = {}
        self.removed_blocks: dict[str, str] = {}  # By the address that each forgets
        self._declared_again: list[str] = []
        self._withheld: list[Withheld] = []
        self._has_import_for_each = True
        self._missing: set[str] = set()  # The new resources whose import has found no grant
        self._configured_roles: dict[str, Attributes | None] = {}
        self._refreshed: dict[str, Change] = {}  # By address in the state. One that is gone has no `before`.

    def plan_until_exact(self) -> SavedPlan:
        """Plan and add blocks until a plan needs no more.

        Most runs take one or two plans. A third is needed where an import reveals a value that was unknown before.
        """
        self._say("Planning the code as it is, to see what needs importing. Only the last plan counts.")
        while True:
            saved = self._plan()
            self._remember_refreshed(saved.content)
            self._ask_about_roles(saved.content)
            if not self._add_blocks(self._with_evidence(saved.content)):
                return saved
            saved.path.unlink()  # It holds secrets, and a kill would leave it.
            self._say(f"Planning again, with {self._blocks_in_words()}.")

    def verify(self, plan: Plan, allow: Sequence[str]) -> Verification:
        """Verifies the plan. If it forgets resources that no plan has refreshed, reads those and verifies again."""
        verification = verify_plan(self._with_evidence(plan), allow, self._missing)
        if verification.unrefreshed:
            self._refresh_forgotten(plan)
            verification = verify_plan(self._with_evidence(plan), allow, self._missing)
        return verification

    def result(self, plan: Plan, verification: Verification, files: list[FileChange]) -> PlanResult:
        secrets, writes = Secrets(plan), list(filter(_writes_to_iam, plan.changes))
        return PlanResult(
            verification,
            self._withheld,
            imported=len(self._imports),
            iam_writes=[secrets.hide_keys(change.address) for change in writes],
            restores_old_attachment=any(
                change.type == OLD_ATTACHMENT and change.actions == ("create",) for change in writes
            ),
            forgotten=list(self.removed_blocks),
            declared_again=self._declared_again,
            files=files,
        )

    def _plan(self) -> SavedPlan:
        while True:
            try:
                return self._planner.plan(self._write_blocks(self._imports.values()))
            except PlanFailed as failure:
                if not self._get_past(failure):
                    raise

    def _write_blocks(self, imports: Collection[Import]) -> list[str]:
        """Write the file for one plan, and return the arguments that this plan needs."""
        others = [*(move.moved_block for move in self._moves), *self.removed_blocks.values()]
        blocks = blocks_for_one_plan(imports, others, self._has_import_for_each)
        self._folder.write_for_one_plan(blocks)
        return [SWITCH_ON] if blocks else []

    def _get_past(self, failure: PlanFailed) -> bool:
        """Take out the blocks of ours that have made a plan fail. Returns whether there were any."""
        if missing := failure.not_importable(self._imports):
            self._missing.update(missing)
            self._imports = {address: block for address, block in self._imports.items() if address not in self._missing}
            self._say(f"The account lacks {counted(len(missing), 'grant')}. Planning again, to see who would gain.")
        elif failure.is_about_missing_import and self._folder.set_imports_aside():
            self._say("The imports file names a grant that the account lacks. Planning again without that file.")
        elif (named := failure.declared_again()) and (ours := named & self._folder.removed_addresses()):
            self._folder.delete_removed_blocks(ours)
            self._declared_again += sorted(ours)
            self._say(
                f"Planning again without {counted(len(ours), '`removed` block')} for what the code declares again."
            )
        else:
            return False
        return True

    def _add_blocks(self, plan: Plan) -> bool:
        """Gather the blocks that the plan lacks. Returns whether there were any."""
        before = len(self._imports) + len(self._moves) + len(self.removed_blocks)
        forgets, expected = find_forgets(plan)
        found = find_imports(expected, try_unseen=True)
        self._withheld = [*forgets.withheld, *found.withheld]
        self._has_import_for_each = engine_meets(plan, IMPORTS_NEED)
        self._imports |= {block.address: block for block in found.imports if block.address not in self._missing}
        self._moves |= dict.fromkeys([*forgets.moves, *found.moves])
        removed = {address: removed_block(address, _TAKEN_OVER) for address in forgets.removed}
        removed |= {move.target: move.removed_block for move in self._moves}
        lacking = set(self._folder.lacking(list(removed.values()), plan.engine))
        self.removed_blocks |= {address: block for address, block in removed.items() if block in lacking}
        return len(self._imports) + len(self._moves) + len(self.removed_blocks) > before

    def _blocks_in_words(self) -> str:
        counts = {"import": len(self._imports), "move": len(self._moves), "`removed` block": len(self.removed_blocks)}
        return ", ".join(counted(number, noun) for noun, number in counts.items() if number)

    def _ask_about_roles(self, plan: Plan) -> None:
        """Learn which policies the code of each role in doubt lists, from a plan that replaces the role.

        Only such a plan shows a role's arguments with no value from the state mixed in.
        """
        roles = [address for address in roles_in_doubt(plan) if address not in self._configured_roles]
        if not roles:
            return
        self._say(f"Reading which policies the code lists for {counted(len(roles), 'role')}.")
        switch = self._write_blocks(self._imports.values())
        answer = self._planner.ask(["-refresh=false", *switch, *(f"-replace={address}" for address in roles)])
        changes = answer[0].changes if answer else []
        replaced = {change.address: change.after for change in changes if "create" in change.actions}
        self._configured_roles |= {address: replaced.get(address) for address in roles}
        if unanswered := set(roles) - replaced.keys():
            self._say(f"The engine did not answer for {counted(len(unanswered), 'role')}.")

    def _refresh_forgotten(self, plan: Plan) -> None:
        """Read the resources that the plan forgets. Terraform does that only in a `-refresh-only` plan."""
        self._say("Reading the resources that the plan forgets.")
        answer = self._planner.ask(["-refresh=true", "-refresh-only", *self._write_blocks(imports=())])
        if not answer or answer[0].errored:
            return
        refreshing, output = answer
        # Its JSON lists only what has changed, so the output must show that the rest was read.
        read = {line.partition(": Refreshing state...")[0] for line in output.splitlines()}
        self._refreshed |= {change.address_in_state: change for change in plan.changes if change.address in read}
        self._remember_refreshed(refreshing)

    def _remember_refreshed(self, plan: Plan) -> None:
        for change in plan.drift:
            if change.actions != ("no-op",):  # A move alone is listed too.
                self._refreshed[change.address_in_state] = change._replace(
                    before=change.after, before_refresh=change.before
                )
        for change in plan.changes:
            if change.before and change.refreshed and not change.deposed:
                self._refreshed[change.address_in_state] = change

    def _with_evidence(self, plan: Plan) -> Plan:
        """The plan, with what the other plans of this run have shown. They all start from the same state."""
        changes, gone = [], []
        for change in plan.changes:
            read = None if change.refreshed else self._refreshed.get(change.address_in_state)
            if read is None:
                changes.append(change._replace(configured=self._configured_roles.get(change.address)))
            elif read.before:
                changes.append(change._replace(refreshed=True, before=read.before, before_refresh=read.before_refresh))
            else:
                gone.append(change)
        return plan._replace(changes=changes, drift=[*plan.drift, *gone])


def _writes_to_iam(change: Change) -> bool:
    if not change.type.startswith("aws_iam_") or change.actions in (("no-op",), ("forget",)):
        return False
    if change.actions != ("update",) or not change.before or not change.after:
        return True
    before, after = change.before.known, change.after.known
    # To the provider, null and an empty value are the same.
    return any((before.get(name) or None) != (after.get(name) or None) for name in {*before, *after} - ONLY_IN_STATE)
