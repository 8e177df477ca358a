"""Finds the old constructs under some paths, judges each, and says which repository it is in."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..iam.catalog import INLINE_POLICY, OLD_ATTACHMENT, PRINCIPAL_LISTS, PRINCIPAL_TYPES, ROLE, ROLE_ARGUMENTS
from ..iam.claims import policies_of
from ..iam.grants import grants_of
from ..rewrite.exemptions import MARK, is_download_opted_out, is_module_opted_out, is_opted_out
from ..rewrite.module_run import in_scope
from ..rewrite.options import Options
from ..rewrite.outcome import Outcome
from ..rewrite.run import migrate
from ..rewrite.selection import Selection
from ..rules import Rule
from ..rules.constructs import find_constructs
from ..terraform.analysis import ANY, Scope, ScopedValue, repetition_of
from ..terraform.reading import BlockItem, Codebase, Declaration, InputError, Module, Scan, ignores_changes_to
from ..terraform.reading.deployed import DeployedCodebase, without_broken_blocks
from .display_names import display_names
from .model import DEPRECATED, UNREADABLE, UNUSED, Assessment, Audit, Finding, Place, Repository
from .risks import assess_attachment, assess_role
from .sharing import Attached, Wanted, add_sharing, attached_policies, spelled_out


def audit_paths(paths: Sequence[Path], options: Options) -> tuple[Audit, Outcome]:
    """The audit, and the outcome of the migration that it tried in order to tell what `rewrite` would do."""
    run = AuditRun(paths, options)
    findings = run.audit.findings
    add_sharing(findings, run.attached(Wanted(findings)))
    run.audit.sort()
    return run.audit, run.outcome


class AuditRun:
    """An audit before `add_sharing` has compared it with what other modules, or other repositories, attach."""

    def __init__(self, paths: Sequence[Path], options: Options, clone_name: str | None = None) -> None:
        selection = Selection(paths, options)
        self._inspections: list[_Inspection] = []
        self._clone_name = clone_name

        def inspect(codebase: Codebase) -> _Inspection:
            self._inspections.append(_Inspection(codebase, selection, options, clone_name))
            return self._inspections[-1]

        self.outcome = migrate(paths, options, inspect=inspect)
        for inspection in self._inspections:
            inspection.look_at_the_rest()
        self.audit = Audit(
            repositories=list(
                dict.fromkeys(found for inspection in self._inspections for found in inspection.repositories.all)
            ),
            findings=[finding for inspection in self._inspections for finding in inspection.findings],
            failures=[
                (self._repository_of(failure.path), failure)
                for failure in (*self.outcome.failures, *self.outcome.unread_downloads)
            ],
            not_read=[(self._repository_of(folder.path), folder) for folder in self.outcome.not_read],
        )
        _add_states(self.audit.findings, self.outcome)

    def attached(self, wanted: Wanted | None = None) -> Iterator[Attached]:
        """Each policy that the code attaches, with the place. With `wanted`, other policies may be left out."""
        for inspection in self._inspections:
            for key, declaration in attached_policies(inspection.codebase, wanted):
                yield key, inspection.repositories.place(declaration)

    def _repository_of(self, path: Path) -> Repository:
        around = (inspection for inspection in self._inspections if inspection.codebase.scan.contains(path))
        if inspection := next(chain(around, self._inspections), None):
            return inspection.repositories.of(path)
        # The scan itself has failed, at the top of a repository.
        return Repository(self._clone_name or path.name, path, is_clone=bool(self._clone_name))


class _Construct(NamedTuple):
    rule: Rule
    module: Module
    declaration: Declaration
    items: Sequence[BlockItem]


class _Inspection:
    """Collects the findings of one codebase, while a trial migration visits its folders."""

    def __init__(self, whole: Codebase, selection: Selection, options: Options, clone_name: str | None) -> None:
        downloads = []
        if whole.scan.may_have_downloads:
            from ..rewrite.downloaded import downloads_in  # Most runs never need it.

            downloads = downloads_in(whole, selection, failures=[])  # The migration reports those.
        self.codebase = DeployedCodebase(whole, downloads)
        self.repositories = _Repositories(whole.scan, clone_name)
        self._selection = selection
        self._rules = options.rules
        self.findings: list[Finding] = []

    def keep(self, found: list[Finding]) -> None:
        self.findings += found

    def look_at_the_rest(self) -> None:
        """Adds the findings that no migration visits: in downloaded modules, and in code that Terragrunt generates."""
        for folder in self.codebase.downloads:
            self.keep(self.look_at(folder))
        for path in filter(self._selection.covers, map(Path, self.codebase.scan.marked_terragrunt)):
            self.findings += self._generated_in(path)

    def look_at(self, folder: Path) -> list[Finding]:
        """The findings in one folder. A construct that depends on unreadable code is rated `unreadable`."""
        self.codebase.shed_memory()
        despite_errors = self.codebase.despite_errors
        judged = despite_errors(lambda: [self._judged(construct) for construct in self._constructs_in(folder)])
        if judged is not None:
            return judged
        constructs = despite_errors(lambda: list(self._constructs_in(folder))) or []
        return list(map(self._judged_if_possible, constructs))

    def _constructs_in(self, folder: Path) -> Iterator[_Construct]:
        download = self.codebase.downloads.get(folder)
        seen = set()  # Terraform and OpenTofu share most files.
        for module in self.codebase.views(folder):
            for rule in self._rules:
                for declaration, items in find_constructs(module, rule) if download else in_scope(module, rule):
                    path = declaration.file.path
                    is_left_out = self.codebase.is_overlaid(path) if download else self._selection.excludes(path)
                    if not is_left_out and (rule, declaration) not in seen:
                        seen.add((rule, declaration))
                        yield _Construct(rule, module, declaration, items)

    def _generated_in(self, path: Path) -> Iterator[Finding]:
        for generated in self.codebase.terragrunt.generated_in(path):
            module = Module(path.parent, [without_broken_blocks(generated.file())])
            for rule in self._rules:
                for declaration, items in find_constructs(module, rule):
                    finding = self._judged_if_possible(_Construct(rule, module, declaration, items))
                    finding.state = "ignored" if MARK.search(generated.block_text) else "held"
                    yield finding

    def _judged(self, construct: _Construct) -> Finding:
        codebase, (rule, module, declaration, _) = self.codebase, construct
        finding = self._finding(construct, _assess(codebase, construct))
        finding.policies = tuple(
            dict.fromkeys(text for scoped in _policies(construct) for text in display_names(codebase, scoped))
        )
        finding.principals = tuple(_principals(codebase, construct))
        if rule.resource_type == OLD_ATTACHMENT and finding.cause != UNUSED:
            finding.owned = spelled_out(policies_of(codebase, Scope(module, declaration)))
            finding.ignores_its_lists = all(ignores_changes_to(declaration, name) for name in PRINCIPAL_LISTS)
        return finding

    def _judged_if_possible(self, construct: _Construct) -> Finding:
        judged = self.codebase.despite_errors(partial(self._judged, construct))
        return judged or self._finding(construct, Assessment(UNREADABLE, "Code that it depends on cannot be read."))

    def _finding(self, construct: _Construct, assessment: Assessment) -> Finding:
        rule, module, declaration, items = construct
        place = self.repositories.place(declaration)._replace(line=declaration.line(*items[:1]))
        finding = Finding(rule.name, place, assessment.cause, assessment.reason, is_fight=assessment.is_fight)
        finding.add_others([self.repositories.place(other) for other in assessment.others])
        if download := self.codebase.downloads.get(module.folder):
            finding.state, finding.package = "downloaded", download.package
            repository = self.repositories.of(download.root)  # The data folder can be anywhere.
            finding.place = place._replace(repository=repository, address=download.address_of(place.address))
        if is_opted_out(declaration, items) or self._is_call_opted_out(module.folder):
            finding.state = "ignored"
        return finding

    def _is_call_opted_out(self, folder: Path) -> bool:
        with suppress(InputError):  # A caller that cannot be read opts nothing out.
            if download := self.codebase.downloads.get(folder):
                return is_download_opted_out(self.codebase, download)
            return is_module_opted_out(self.codebase, folder)
        return False


def _assess(codebase: Codebase, construct: _Construct) -> Assessment:
    rule, module, declaration, items = construct
    if codebase.is_never_deployed(module.folder):
        return Assessment(UNUSED, "It is in an example or a test with no backend or state.")
    if repetition_of(declaration).is_switched_off:
        return Assessment(UNUSED, "Its count is 0.")
    if rule.resource_type == OLD_ATTACHMENT:
        return assess_attachment(codebase, module, declaration)
    assessment = None
    if rule.resource_type == ROLE and rule.argument in ROLE_ARGUMENTS:
        assessment = assess_role(codebase, Scope(module, declaration), ROLE_ARGUMENTS[rule.argument], items)
    return assessment or Assessment(DEPRECATED, f"{rule.title}.")


def _policies(construct: _Construct) -> list[ScopedValue]:
    rule, module, declaration, _ = construct
    grants = grants_of(Scope(module, declaration))
    own = (grant.policy for grant in grants if grant.is_inline == (rule.argument == INLINE_POLICY.name))
    return list(dict.fromkeys(filter(None, own)))


def _principals(codebase: Codebase, construct: _Construct) -> Iterator[tuple[str, str]]:
    rule, module, declaration, _ = construct
    scope = Scope(module, declaration)
    if own_kind := PRINCIPAL_TYPES.get(rule.resource_type):
        name = module.argument(declaration.address, "name")
        names = display_names(codebase, ScopedValue(name, scope)) if name else []
        yield from ((own_kind, text) for text in names or [f"${{{declaration.address}}}"])
    for argument, kind in PRINCIPAL_LISTS.items():
        if value := module.argument(declaration.address, argument):
            yield from ((kind, text) for text in display_names(codebase, ScopedValue(value, scope, (ANY,))))


def _add_states(findings: Sequence[Finding], outcome: Outcome) -> None:
    """Sets each finding's state to what the trial migration did with it.

    A finding that was neither migrated nor held keeps its state, which by default says that its module has an error.
    """
    migrated = {(migration.rule, migration.path, migration.address) for migration in outcome.migrations}
    holds = {(hold.rule, hold.path, hold.address): hold for hold in outcome.holds}
    holds_by_line = {(hold.rule, hold.path, hold.line): hold for hold in outcome.holds}
    for finding in findings:
        _, path, line, address = finding.place
        key = (finding.rule, path, address)
        if finding.state == "held":  # In a generate block, whose hold has that block's address
            finding.hold = holds_by_line.get((finding.rule, path, line))
        elif finding.state == "ignored":  # A mark on a module call does not keep the migration out of that module.
            continue
        elif key in holds:
            finding.state, finding.hold = "held", holds[key]
        elif key in migrated:
            finding.state = "automatic"


class _Repositories:
    """Says which repository each path of a scan is in.

    A submodule counts as part of the repository around it. In a folder of clones, each clone is a repository.
    """

    def __init__(self, scan: Scan, clone_name: str | None) -> None:
        top, here = scan.top, Path.cwd()
        around = next((folder for folder in (top, *top.parents) if os.path.lexists(folder / ".git")), None)
        if clone_name:
            self._rest = Repository(clone_name, top, is_clone=True)
        elif around:
            self._rest = Repository(around.name, around)
        else:
            self._rest = Repository(_name(top), here if top.is_relative_to(here) else top)
        tops = set() if clone_name or around else set(map(Path, scan.checkouts))
        outermost = sorted(top for top in tops if tops.isdisjoint(top.parents))
        self._clones = {clone: Repository(_name(clone), clone) for clone in outermost}
        self.all = list(self._clones.values())
        if not self.all or any(self.of(Path(folder)) == self._rest for folder in scan.folders):
            self.all.append(self._rest)

    def of(self, path: Path) -> Repository:
        folders = (path, *path.parents) if self._clones else ()
        return next((self._clones[folder] for folder in folders if folder in self._clones), self._rest)

    def place(self, declaration: Declaration) -> Place:
        path = declaration.file.path
        return Place(self.of(path), path, declaration.line(), declaration.address)


def _name(folder: Path) -> str:
    here = Path.cwd()
    return folder.relative_to(here).as_posix() if here in folder.parents else folder.name
