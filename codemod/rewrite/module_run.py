"""Migrates the module in one folder: runs the rules, renders what is left to render, and checks the result.

A folder with `.tofu` files has two views, Terraform's and OpenTofu's. Each is migrated by itself.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .. import hcl
from ..holds import Held
from ..migration import Labels, Migration, import_block, plan_needs_of
from ..migration.editing import carry_out, redirects_of
from ..notes import Note
from ..rules import ATTACHMENT_RULE, RULES, Rule
from ..rules.constructs import changes_construct, find_constructs
from ..splitting import Construct, cycle_hold, hoist_for_each, unknown_key_risks
from ..terraform.analysis import Uncertainty
from ..terraform.reading import (
    BlockItem,
    Codebase,
    Declaration,
    InputError,
    Module,
    SourceFile,
    WhyReadOnly,
    is_tofu_file,
)
from ..terraform.search.disk import INCOMPLETE_NAME
from ..terraform.versions.constraints import Need
from .check import Cycle, check, fault
from .exemptions import is_opted_out, refuse_copy
from .handover.added_files import IMPORTS
from .handover.after_rollback import take_back
from .handover.from_root import RootImport
from .handover.guards import guards_to_upgrade, state_removals, upgrade_guards
from .handover.takeover import Reach, Takeover, note_on_tests, take_over, takes_imports
from .leftovers import tidy_up
from .options import Options
from .outcome import ChangeSet, FileChange, Hold, Migrated, checksums, merged, modules_to_release, places_to_apply
from .unit_overlays import refuse_changed_by_units, with_unit_caveats
from .versions import (
    IMPORTS_NEED,
    OLDEST_ENGINE,
    fitted,
    in_fitting_syntax,
    needs_of,
    raise_floors,
    version_hold,
    version_report,
)

_MOST_ROUNDS = 4
_ALLOWED = "A hold ({}) was lifted with `--allow`, so this may change permissions, now or later."


class FolderRun(NamedTuple):
    """The result of migrating one folder, as a worker returns it to the main process."""

    change_set: ChangeSet  # Its paths have their links resolved.
    disputed: set[Path]  # Files that Terraform's and OpenTofu's views would edit differently.
    holds: list[Hold]
    ignored: int
    root_imports: list[RootImport]  # What other folders must get if this change is made


class _Decision(NamedTuple):
    """A migration that is to be made, and how its resources take over."""

    rule: Rule
    migration: Migration
    takeover: Takeover
    options: Options  # As they were fitted to the module's pins
    syntax: Need  # The first engine that can read its code

    @property
    def leaves_guard(self) -> bool:
        return self.migration.forgets and self.options.handover == "state-rm"


class _ConstructId(NamedTuple):
    """Names a construct in a way that stays the same while its module is edited."""

    rule: str
    path: Path
    address: str

    @classmethod
    def of(cls, rule: Rule, resource: Declaration) -> "_ConstructId":
        return cls(rule.name, resource.file.path, resource.address)


_Holds = Mapping[_ConstructId, Held]
_Lines = Mapping[_ConstructId, int]  # Where each construct starts


class _RulesRun(NamedTuple):
    """The result of running rules over a module, before it is tidied up and checked."""

    module: Module  # With the decisions carried out
    decisions: list[_Decision]
    held: _Holds
    ignored: int

    @property
    def syntax(self) -> Need:
        return max((decision.syntax for decision in self.decisions), default=OLDEST_ENGINE)


class _ViewRun(NamedTuple):
    """The result of migrating a module as one engine, Terraform or OpenTofu, sees it."""

    after: Mapping[Path, str] = {}  # The new text of each file that changes
    report: ChangeSet = ChangeSet((), ())  # Its migrations, notes and state removals
    imports: Sequence[str] = ()
    root_imports: Sequence[RootImport] = ()
    held: Mapping[_ConstructId, Held] = {}
    ignored: int = 0
    lines: Mapping[_ConstructId, int] = {}


def run_folder(
    codebase: Codebase, folder: Path, reach: Reach, frozen: Collection[Path], options: Options, writing: bool
) -> FolderRun:
    """Migrates a folder for both engines. `frozen` are shared files that must stay as they are. Raises InputError."""
    if os.path.lexists(folder / INCOMPLETE_NAME):
        remedy = "restore the folder from version control and delete this file"
        raise InputError(folder / INCOMPLETE_NAME, f"an earlier run was killed while writing here; {remedy}")
    selection = reach.selection
    tests = [codebase.test_file(path) for path in codebase.marked_tests_of(folder)]
    files = [*codebase.files(folder), *tests]
    for file in files:
        if "\0" in file.text[:4]:
            file.validate()  # Fails for UTF-16, in which a search would silently find nothing.
    real = {file.path: file.path.resolve() if file.path.is_symlink() else file.path for file in files}

    def with_access(file: SourceFile) -> SourceFile:
        read_only: WhyReadOnly | None = None
        if selection.excludes(file.path):
            read_only = "excluded"
        elif real[file.path] in frozen or (real[file.path] != file.path and not selection.covers(real[file.path])):
            read_only = file.read_only or "shared"
        return file.as_read_only(read_only) if read_only else file

    views = [view.with_files([with_access(file) for file in (*view.files, *tests)]) for view in codebase.views(folder)]
    runs = [_run_view(codebase, view, options, reach, writing) for view in views]
    before = {file.path: file.text for file in files}
    changes = {
        path: FileChange(real[path], hcl.encode(before[path]), hcl.encode(text))
        for run in runs
        for path, text in run.after.items()
    }
    seen = [{file.path for file in view.files} for view in views]
    disputed = {
        real[path]
        for path in changes
        if all(path in paths for paths in seen) and runs[0].after.get(path) != runs[-1].after.get(path)
    }
    change_set = merged([run.report for run in runs])._replace(
        folders=(folder,),
        files=_with_imports(folder, files, runs, changes),
        read=checksums(files) if changes else (),
        to_apply=tuple(places_to_apply(codebase, folder)) if changes else (),
        to_release=tuple(modules_to_release(codebase, folder)) if changes else (),
    )
    holds: dict[Hold, None] = {}
    for view, run in zip(views, runs, strict=True):
        held = _look_behind(run.held, options, partial(_run_view, codebase, view, reach=reach, writing=False))
        for at, why in held.items():
            holds[Hold.of(why, at.rule, at.path, run.lines[at], at.address)] = None
    # Both engines' views may hand the same resources over.
    root_imports = {
        (root_import.forgotten, root_import.grants): root_import
        for run in reversed(runs)
        for root_import in run.root_imports
    }
    return FolderRun(change_set, disputed, list(holds), max(run.ignored for run in runs), list(root_imports.values()))


def _look_behind(held: _Holds, options: Options, run_with: Callable[[Options], _ViewRun]) -> _Holds:
    """The holds, each extended by any further hold that its recommended option would uncover.

    It migrates again with each such option, so that the report never promises that an option is enough when it is not.
    """
    result = dict(held)
    for option in dict.fromkeys(why.option for why in held.values() if why.option):
        lifted, more_options = [at for at, why in held.items() if why.option == option], options.adding(option)
        if more_options == options:
            continue
        try:
            still_held = run_with(more_options).held
        except InputError as error:
            still_held = dict.fromkeys(lifted, Held("invalid", f"{error.path.name}: {error.message}"))
        behind = _look_behind({at: still_held[at] for at in lifted if at in still_held}, more_options, run_with)
        result |= {at: held[at].followed_by(why) for at, why in behind.items()}
    return result


def _with_imports(
    folder: Path, files: list[SourceFile], runs: list[_ViewRun], changes: dict[Path, FileChange]
) -> tuple[FileChange, ...]:
    """The changes, with the imports file. If an earlier run wrote that file, the new blocks add to its other edits."""
    edited = [file.edited(text) if (text := runs[-1].after.get(file.path)) else file for file in files]
    result = dict(changes)
    for change in _imports_files(folder, edited, runs):
        result[change.path] = change._replace(before=changes.get(change.path, change).before)
    return tuple(result.values())


def _imports_files(folder: Path, files: list[SourceFile], runs: list[_ViewRun]) -> list[FileChange]:
    """The changes that add the import blocks: to one file if both engines need the same ones, else to one for each."""
    tofu, terraform = runs[0], runs[-1]
    files = sorted(files, key=lambda file: file.path not in tofu.after)  # A new file copies the first's line ends.
    if tofu.imports == terraform.imports:
        # Terraform cannot import into a resource that only OpenTofu sees.
        suffix = (
            ".tofu" if any(is_tofu_file(migration.path.name) for migration in terraform.report.migrations) else ".tf"
        )
        blocks = {suffix: terraform.imports} if terraform.imports else {}
    else:  # The .tofu file hides its twin, so it is needed even when it is empty.
        blocks = {".tofu": tofu.imports} | ({".tf": terraform.imports} if terraform.imports else {})
    return [IMPORTS.with_blocks(folder, files, imports, suffix) for suffix, imports in blocks.items()]


def _run_view(codebase: Codebase, original: Module, options: Options, reach: Reach, writing: bool) -> _ViewRun:
    """Migrates the module as one engine sees it. Raises InputError.

    If the result has a dependency cycle, it starts again with one more construct held.
    """
    lines = _lines(original, options.rules)
    guards = guards_to_upgrade(codebase, original, fitted(codebase, original.folder, ATTACHMENT_RULE, options))
    if not lines and not guards:
        return _ViewRun()
    original.require_unique_addresses()
    above = None if takes_imports(codebase, original, options) else reach
    upgraded = upgrade_guards(original, [guard.address for guard in guards])
    rules = [rule for rule in options.rules if any(construct.rule == rule.name for construct in lines)]
    runner = _RuleRunner(codebase, rules, options, above, in_cycles=[])

    while True:
        start = take_back(upgraded, lambda trial: runner.run(trial).module)
        run = runner.run(start)
        decisions = run.decisions
        migrated = [*map(_upgraded, guards), *(_migrated(decision, lines, above is None) for decision in decisions)]
        imports, root_imports = _imports_and_root_imports(decisions)
        try:
            module, notes = _finish(codebase, start, run, migrated, imports)
            break
        except Cycle as cycle:
            guilty = [(rule, migration.old.address) for rule, migration, *_ in decisions if _is_in(cycle, migration)]
            if not guilty:
                raise cycle.fault from None
            runner.in_cycles.append(guilty[-1])

    if writing and run.held:
        lines = _lines(module, rules)
    guarded = [d.migration.old for d in decisions if d.leaves_guard]
    removals = tuple(removal for old in guarded for removal in state_removals(codebase, original, old.address))
    report = ChangeSet((), (), tuple(migrated), tuple(notes), state_removals=removals)
    if applied := [rule for rule in RULES if any(rule.name == migration.rule for migration in migrated)]:
        has_imports = bool(imports or root_imports)
        report = merged([report, version_report(codebase, original.folder, applied, options, has_imports, run.syntax)])
    after = {new.path: new.text for old, new in zip(original.files, module.files, strict=True) if new.text != old.text}
    return _ViewRun(after, report, imports, root_imports, run.held, run.ignored, lines)


def _upgraded(guard: Declaration) -> Migrated:
    """The report's entry for a guard that becomes a `removed` block."""
    path, line = guard.file.path, guard.line()
    return Migrated(ATTACHMENT_RULE.name, path, line, guard.address, new_addresses=(), imported=False, was_guard=True)


def _migrated(decision: _Decision, lines: _Lines, imports_here: bool) -> Migrated:
    """The report's entry for a migration."""
    rule, migration, takeover, *_ = decision
    old = migration.old
    return Migrated(
        rule.name,
        old.file.path,
        lines[_ConstructId.of(rule, old)],
        old.address,
        new_addresses=tuple(resource.address for resource in migration.resources),
        imported=takeover.is_complete and (imports_here or bool(takeover.routes)),
        adds_depends_on=any(waiter != old.address for waiter in migration.dependencies),
        shows_update=takeover.shows_update,
    )


def _finish(
    codebase: Codebase, start: Module, run: _RulesRun, migrated: list[Migrated], imports: list[str]
) -> tuple[Module, list[Note]]:
    """Tidies up, raises the floors and checks the result against `start`. Raises Cycle or InputError."""
    if not migrated:
        return run.module, []
    migrations = [decision.migration for decision in run.decisions]
    notes = [note for migration in migrations for note in migration.notes]
    module, leftovers = tidy_up(codebase, run.module, migrations)
    needs = [need for decision in run.decisions for need in needs_of(decision.rule, decision.options)]
    if any(migration.was_guard for migration in migrated):
        needs += ATTACHMENT_RULE.needs
    module, floor_notes = raise_floors(codebase, module, [*needs, *IMPORTS_NEED] if imports else needs, run.syntax)
    successors: dict[str, list[str]] = defaultdict(list)
    for migration in migrated:
        successors[migration.address] += migration.new_addresses
    check(start, module, successors, imports)
    return module, notes + leftovers + floor_notes + (note_on_tests(codebase, module.folder) if imports else [])


def _imports_and_root_imports(decisions: Sequence[_Decision]) -> tuple[list[str], list[RootImport]]:
    """Renders the imports once all rules have run, because an ID may read a resource that a later rule took away."""
    redirects = redirects_of(decision.migration for decision in decisions)
    imports, root_imports = list[str](), []
    for decision in decisions:
        rule, migration, takeover, options, _ = decision
        identities = [resource.identity.redirected(redirects) for resource in takeover.imported]
        if takeover.routes:
            forgotten = migration.old.address if migration.forgets and not decision.leaves_guard else None
            root_imports.append(
                RootImport(tuple(identities), forgotten, needs_of(rule, options), tuple(takeover.routes))
            )
        else:
            imports += map(import_block, identities)
    return imports, root_imports


def _lines(module: Module, rules: Sequence[Rule]) -> _Lines:
    return {
        _ConstructId.of(rule, found): found.line(*items[:1])
        for rule in rules
        for found, items in in_scope(module, rule)
    }


def _is_in(cycle: Cycle, migration: Migration) -> bool:
    return not {*migration.settings, *(new.address for new in migration.resources)}.isdisjoint(cycle.addresses)


def in_scope(module: Module, rule: Rule) -> list[tuple[Declaration, Sequence[BlockItem]]]:
    """The rule's constructs in the module, apart from those in git-ignored or excluded files."""
    return [
        (found, items)
        for found, items in find_constructs(module, rule)
        if found.file.read_only not in ("ignored", "excluded")
    ]


class _RuleRunner(NamedTuple):
    """Runs the rules over a module: migrates or holds each construct, and makes the edits."""

    codebase: Codebase
    rules: Sequence[Rule]
    options: Options
    reach: Reach | None  # None for a module that holds its own import blocks
    in_cycles: list[tuple[Rule, str]]  # The constructs that an earlier run found to close a cycle

    def run(self, module: Module) -> _RulesRun:
        """Runs the rules in turn until they change nothing, which also shows that a second rewrite would not."""
        decisions: list[_Decision] = []
        for _ in range(_MOST_ROUNDS):
            start, held, ignored = module, dict[_ConstructId, Held](), 0
            for rule in self.rules:
                run = self._run_rule(module, rule)
                module, decisions = run.module, decisions + run.decisions
                held |= run.held
                ignored += run.ignored
            if module is start:
                return _RulesRun(module, decisions, held, ignored)
        raise fault(module.files[0], "a second run would change the result")

    def _run_rule(self, module: Module, rule: Rule) -> _RulesRun:
        codebase, found = self.codebase, in_scope(module, rule)
        options = fitted(codebase, module.folder, rule, self.options)
        wanted = [construct for construct in found if not is_opted_out(*construct)]
        labels = Labels(codebase, module)
        capped = version_hold(codebase, module, rule, options) if wanted else None
        decisions, held = [], {}
        for declaration, items in wanted:
            construct = Construct(codebase, module, labels, declaration, items, options.ordering, options.exclusive)
            try:
                _require_editable(construct, rule)
                if capped:
                    raise capped
                if (rule, declaration.address) in self.in_cycles:
                    raise cycle_hold(construct, "a block that uses it")
                # The user's options, not the fitted ones: a pin that rules out `removed` may still allow imports.
                migration, takeover = _decide(construct, rule, self.options, self.reach)
                migration, syntax = in_fitting_syntax(construct, migration, options)
                decisions.append(_Decision(rule, migration, takeover, options, syntax))
            except Held as why:
                held[_ConstructId.of(rule, declaration)] = why
        edited = carry_out(
            codebase, module, [decision.migration for decision in decisions], options.handover == "state-rm"
        )
        return _RulesRun(edited, decisions, held, len(found) - len(wanted))


def _decide(construct: Construct, rule: Rule, options: Options, reach: Reach | None) -> tuple[Migration, Takeover]:
    """The construct's migration, and how its new resources take over. Raises Held, also for a risk not allowed."""
    migration = with_unit_caveats(construct, hoist_for_each(construct, rule.migrate(construct)))
    takeover = take_over(construct, migration, options, reach)
    adopts = not takeover.is_complete
    plan_needs = [d for new in migration.resources for d in plan_needs_of(new.instances.conditions, new.instances.loop)]
    risks = [*unknown_key_risks(plan_needs), *(risk for risk in migration.risks if adopts or not risk.only_if_adopting)]
    risks += [takeover.late_read] if takeover.late_read else []
    for risk in risks:
        if risk.code not in options.allow:
            raise Held(risk.code, risk.reason, risk.remedy, f"--allow {risk.code}")
    notes = [construct.note("allowed-risk", _ALLOWED.format(risk.code), risk.reason) for risk in risks]
    if assumed := dict.fromkeys(need.described for need in plan_needs if need.uncertainty == Uncertainty.ASSUMED):
        text = "Callers must now pass values that are known at plan time. Tell any that are outside this repository."
        notes.append(construct.note("breaking-change", text, f"for {', '.join(assumed)}"))
    return migration._replace(notes=[*migration.notes, *notes]), takeover


def _require_editable(construct: Construct, rule: Rule) -> None:
    """Raises Held if the construct is in JSON, in a generated, vendored or shared file, or is overridden."""
    file = construct.declaration.file
    if file.read_only == "json":
        raise Held("json", "it is written in JSON")
    refuse_copy(construct.codebase, file)
    refuse_changed_by_units(construct, rule)
    for override in construct.module.overrides(construct.address):
        if changes_construct(override, rule):
            raise Held("override", f"{override.file.path.name} overrides this resource")
    if file.read_only == "shared":
        raise Held("shared-file", "its file is shared with a module that is out of reach or needs a different edit")
