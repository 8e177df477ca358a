"""Which versions the new code needs: the form that fits a module's caps, the hold if none does, and raising floors."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from .. import hcl
from ..expressions import Code
from ..holds import Cap, Held
from ..migration import Instances, Migration, NewResource
from ..notes import Note
from ..rules import Rule
from ..splitting import Construct
from ..terraform.editor import Editor
from ..terraform.reading import Codebase, Module
from ..terraform.versions.constraints import (
    EITHER_ENGINE,
    OPENTOFU,
    TERRAFORM,
    Need,
    Pin,
    floor_of,
    is_capped_below,
    subject_name,
    version_text,
    with_floor,
)
from ..terraform.versions.pins import Setup, capping_pin, program_of, setups
from ..terraform.versions.stated import constraints
from .options import Options
from .outcome import ChangeSet, Concession, Feature, Requirement

# The first engine that reads the syntax of all new code. No floor is raised to it, and every OpenTofu is newer.
OLDEST_ENGINE = Need(TERRAFORM, (0, 13))
# Under --fit-pins, a plain attachment is written in the syntax of older engines. A guard works on 0.8.1.
_OLDEST_FOR_PLAIN_ATTACHMENTS = Need(TERRAFORM, (0, 8))
_FIRST_WITH_BARE_EXPRESSIONS = Need(TERRAFORM, (0, 12))
_FIRST_OPENTOFU = Need(OPENTOFU, (1, 6))
IMPORTS_NEED = (Need(TERRAFORM, (1, 7)), Need(OPENTOFU, (1, 7)))  # For our import blocks
_LOW_FLOOR = "Raise this floor: a module that is applied with it needs more now, and states no version of its own."


def needs_of(rule: Rule, options: Options) -> tuple[Need, ...]:
    """The versions that a rule's new code needs. Empty if the options do without its `removed` or exclusive block."""
    is_spared = options.handover == "state-rm" if rule.argument is None else not options.exclusive
    return () if is_spared else rule.needs


def fitted(codebase: Codebase, folder: Path, rule: Rule, options: Options) -> Options:
    """The options for one rule in one module. Under --fit-pins they do without what the module's caps rule out."""
    if not options.fit_pins or not first_cap(codebase, folder, needs_of(rule, options)):
        return options
    return options._replace(handover="state-rm") if rule.argument is None else options._replace(exclusive=False)


def version_hold(codebase: Codebase, module: Module, rule: Rule, options: Options) -> Held | None:
    """The hold for a rule whose new code a cap rules out, or None. `options` are those that `fitted` gives."""
    if options.ignore_pins:
        return None
    oldest = _OLDEST_FOR_PLAIN_ATTACHMENTS if rule.argument is None else OLDEST_ENGINE
    for needs, option in (([oldest], "--ignore-pins"), (needs_of(rule, options), "--fit-pins")):
        if found := first_cap(codebase, module.folder, needs):
            return _held_by(codebase, found, option)
    return None


def in_fitting_syntax(construct: Construct, migration: Migration, options: Options) -> tuple[Migration, Need]:
    """The migration as the module's oldest engine can read it, and the first version that can. Raises Held.

    Before Terraform 0.13, that is possible where the new resources hold nothing but expressions of the old one.
    """
    codebase, folder = construct.codebase, construct.module.folder
    found = first_cap(codebase, folder, [OLDEST_ENGINE])
    if not found:
        return migration, OLDEST_ENGINE
    resources = migration.resources
    adds_code = (
        migration.waiters or migration.dependencies or not all(new.instances.repeats_like_old for new in resources)
    )
    is_plain = options.fit_pins and migration.forgets and not adds_code and not migration.shared_local
    if is_plain and not capping_pin(codebase, folder, _FIRST_WITH_BARE_EXPRESSIONS):
        return migration, _FIRST_WITH_BARE_EXPRESSIONS
    # These engines flatten lists, so `["${x}"]` is one principal only if x is a string.
    if is_plain and all(construct.values.is_string(resource.arguments[0].code) for resource in resources):
        return migration._replace(resources=list(map(_interpolated, resources))), _OLDEST_FOR_PLAIN_ATTACHMENTS
    if options.ignore_pins:
        return migration, OLDEST_ENGINE
    raise _held_by(codebase, found, "--ignore-pins" if options.fit_pins else "--fit-pins")


def _interpolated(resource: NewResource) -> NewResource:
    """The resource with each expression `x` written as `"${x}"`, as Terraform demanded before 0.12."""

    def quoted(code: Code) -> Code:
        return code if isinstance(code.tree, hcl.Template | hcl.Literal) else Code(f'"${{{code}}}"')

    outer = resource.instances.old_repetition
    outer = outer._replace(code=quoted(outer.code)) if outer.argument else outer
    arguments = tuple(argument._replace(code=quoted(argument.code)) for argument in resource.arguments)
    return resource._replace(instances=Instances(outer), arguments=arguments)


def _held_by(codebase: Codebase, found: Cap, option: str) -> Held:
    return Held("version-cap", cap_reason(codebase, found), option=option, cap=found)


def cap_reason(codebase: Codebase, found: Cap) -> str:
    place = codebase.path_to(found.path)
    return f'it needs {subject_name(found.subject)} {found.needs}, but {place} says "{found.constraint}"'


def first_cap(codebase: Codebase, folder: Path, needs: Iterable[Need]) -> Cap | None:
    """The pin that keeps the module below one of these versions, if there is one."""
    for need in needs:
        if pin := capping_pin(codebase, folder, need):
            return Cap(pin.path, pin.text, need.subject, version_text(need.version))
    return None


def version_report(
    codebase: Codebase, folder: Path, rules: Iterable[Rule], options: Options, has_imports: bool, syntax: Need
) -> ChangeSet:
    """A change set with no files, which lists the versions that a migrated module needs and what it goes without.

    `options` are the user's, not the fitted ones.
    """
    requirements = [Requirement(folder, need, None) for need in (syntax, _FIRST_OPENTOFU)]
    concessions = []
    for rule in rules:
        feature: Feature = "removed-blocks" if rule.argument is None else "exclusive-resources"
        needs = needs_of(rule, fitted(codebase, folder, rule, options))
        requirements += [Requirement(folder, need, feature) for need in needs]
        if not needs:
            concessions.append(Concession(folder, feature, first_cap(codebase, folder, needs_of(rule, options))))
    wants_imports = options.imports != "never" and options.handover == "removed"
    if has_imports:
        requirements += [Requirement(folder, need, "import-blocks") for need in IMPORTS_NEED]
    elif options.fit_pins and wants_imports and codebase.is_root(folder):
        found = first_cap(codebase, folder, IMPORTS_NEED)
        concessions += [Concession(folder, "import-blocks", found)] if found else []
    engines = tuple(sorted(_engines_of(codebase, folder)))
    return ChangeSet((), (), engines=engines, requirements=tuple(requirements), concessions=tuple(concessions))


def _engines_of(codebase: Codebase, folder: Path) -> set[str]:
    deployed = (setup for setup in setups(codebase, folder) if not setup.is_example)
    return {engine for setup in deployed for engine in setup.engines} or {TERRAFORM}


def raise_floors(
    codebase: Codebase, module: Module, needs: Iterable[Need], syntax: Need = OLDEST_ENGINE
) -> tuple[Module, list[Note]]:
    """The module with its version constraints raised to `needs`, and notes on those and on pins left to the user.

    `syntax` is the first engine that can read the new code. No floor is raised for that alone.
    """
    highest = {need.subject: need for need in sorted(needs)}
    engines = _engines_of(codebase, module.folder)
    editor, notes, unstated = Editor(module), [], dict(highest)
    for subject, text, declaration, node in constraints(codebase, module):
        is_plain = subject == EITHER_ENGINE
        if is_plain:
            subject = OPENTOFU if engines == {OPENTOFU} else TERRAFORM
        need = highest.get(subject)
        unstated.pop(subject, None)
        if not need or is_capped_below(text, need.version):
            continue
        raised, file = with_floor(text, need.version), declaration.file
        # A linked file gets one note, however many modules share it.
        path = file.path.resolve() if file.path.is_symlink() else file.path
        change = _change_of_floor(text, need)
        if raised != text and file.read_only:
            notes.append(
                Note("version", path, "Raise this floor, which is in a file that `rewrite` does not edit.", change)
            )
        elif raised != text:
            editor.edit(declaration, [hcl.Edit(node.start, node.end, hcl.quote(raised))])
            if codebase.has_unseen_callers(module.folder):
                notes.append(Note("breaking-change", path, "A version floor rises, which callers must meet.", change))
            else:
                notes.append(Note("version", path, "A version floor rises.", change))
        tofu = highest.get(OPENTOFU) if is_plain and OPENTOFU in engines else None
        if tofu and need.version <= floor_of(raised) < tofu.version:
            version = version_text(tofu.version)
            caveat = f"`required_version` admits OpenTofu before {version}, which cannot load `removed` blocks."
            notes.append(Note("version", path, caveat))
    if syntax < _FIRST_WITH_BARE_EXPRESSIONS:
        text = "This tool cannot read the plans and states of Terraform before 0.12. Run `terraform plan` yourself"
        notes.append(Note("before-plan", module.folder, f"{text}, and expect only new attachments."))
    for setup in setups(codebase, module.folder):
        notes += _pins_to_change(setup, ({TERRAFORM: syntax} | highest).values())
        notes += () if setup.is_example else _low_floors(setup, unstated.values())
    return editor.apply(), list(dict.fromkeys(notes))


def _change_of_floor(constraint: str, need: Need) -> str:
    return f'{subject_name(need.subject)} from "{constraint}" to "{with_floor(constraint, need.version)}"'


def _low_floors(setup: Setup, needs: Iterable[Need]) -> Iterator[Note]:
    """Notes that ask to raise a caller's floor, where a module states no version and no caller requires enough."""
    for need in needs:
        stated = [pin for pin in setup.pins if pin.kind == "constraint" and pin.subject == need.subject]
        if stated and not any(floor_of(pin.text) >= need.version or pin.caps(need) for pin in stated):
            # A fallback, because the caller's own migration may make the same change.
            yield Note("version", stated[0].path, _LOW_FLOOR, _change_of_floor(stated[0].text, need), is_fallback=True)


def _pins_to_change(setup: Setup, needs: Collection[Need]) -> Iterator[Note]:
    for pin in setup.pins:
        if pin.kind == "unreadable" and not setup.is_example:
            text = "A file that may pin a version could not be read. Check that it allows what the new code needs."
            yield Note("before-plan", pin.path, text, pin.text)
        for need in filter(pin.is_behind, needs):
            if pin.kind == "lock":
                text = f"The lock file is behind: the new code needs {need}. {_upgrade(setup, pin, need)}"
            else:
                when = "for the example to run" if setup.is_example else "before you plan"
                text = f"Lift the cap {when}: the new code needs {need}."
            yield Note("before-plan", pin.path, text, f'"{pin.text}"')


def _upgrade(setup: Setup, lock: Pin, need: Need) -> str:
    """The advice for updating a lock file.

    If no constraint rules out the next major version, it asks for one first: `init -upgrade` would take that version.
    """
    command = f"`{program_of([setup])} init -upgrade`"
    next_major = Need(lock.subject, (need.version[0] + 1,))
    if any(pin.kind == "constraint" and pin.is_behind(next_major) for pin in setup.pins):
        return f"Run {command}."
    return f'Require "~> {version_text(need.version)}" to stay within version {need.version[0]}, then run {command}.'
