"""Takes one module through all the rules."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..rules import RULES
from ..rules.runner import run_rule
from ..rules.site import Policy, Rule
from ..terraform.files import is_tofu_file
from ..terraform.module import Module
from ..terraform.pins import OPENTOFU, TERRAFORM, Need, cap
from ..terraform.repository import Repository
from .check import check, fault
from .floors import raise_floors
from .options import Options
from .outcome import Hold, Migration, Note

_IMPORTS_NEED = (Need(TERRAFORM, (1, 7)), Need(OPENTOFU, (1, 7)))
_MOST_ROUNDS = 4
_SMALL_MODULE = 30_000  # characters


class ModuleRun(NamedTuple):
    before: dict[Path, str]  # The files that change
    after: dict[Path, str]
    migrations: list[Migration]
    imports: list[str]
    imports_suffix: str
    notes: list[Note]
    holds: list[Hold]
    ignored: int


def run_module(repository: Repository, original: Module, options: Options, writing: bool) -> ModuleRun:
    """Raises InputError."""
    rules = [rule for rule in RULES if rule.name in options.rules]
    places = {rule.name: _places(original, rule) for rule in rules}
    rules = [rule for rule in rules if places[rule.name]]
    run = ModuleRun({}, {}, [], [], ".tf", [], [], 0)
    if not rules:
        return run
    original.require_unique_addresses()
    policy = Policy(_takes_imports(repository, original, options), options.ordering, options.ignore_pins)
    module, needs = original, set[Need]()
    # The last round changes nothing, which shows that nothing is left for a second run.
    for _ in range(_MOST_ROUNDS):
        start, held, ignored = module, [], 0
        for rule in rules:
            result = run_rule(repository, module, rule, policy)
            module, ignored = result.module, ignored + result.ignored
            held += [(rule, declaration, hold) for declaration, hold in result.held]
            for declaration, migrated in result.migrated:
                path, line = declaration.file.path, places[rule.name][declaration.file.path, declaration.address]
                is_imported = bool(policy.imports) and len(migrated.imports) == len(migrated.new_addresses)
                run.migrations.append(
                    Migration(rule.name, path, line, migrated.address, migrated.new_addresses, is_imported)
                )
                run.imports.extend(migrated.imports)
                run.notes.extend(Note(path, text) for text in migrated.notes)
                needs.update(rule.needs)
        if module is start:
            break
    else:
        raise fault(original.files[0], "a second run would change the result")
    if run.migrations:
        module, notes = raise_floors(repository, module, [*needs, *_IMPORTS_NEED * bool(run.imports)])
        run.notes.extend(notes + _test_notes(repository, module, run.imports))
        added = {address for migration in run.migrations for address in migration.new_addresses}
        check(original, module, {migration.address for migration in run.migrations}, added)
        others = [a for a, b in zip(original.files, module.files, strict=True) if a is b and not a.is_json]
        # A skim has seen these. Parsing them too is worth the wait before a write, and in a small module.
        if writing or sum(len(file.text) for file in others) < _SMALL_MODULE:
            for file in others:
                file.validate()
    if writing and held:
        places = {rule.name: _places(module, rule) for rule in rules}
    for rule, declaration, hold in held:
        path, address = declaration.file.path, declaration.address
        run.holds.append(
            Hold(rule.name, path, places[rule.name][path, address], address, hold.code, hold.reason, hold.remedy)
        )
    for old, new in zip(original.files, module.files, strict=True):
        if new.text != old.text:
            run.before[old.path], run.after[old.path] = old.text, new.text
    # Terraform cannot import into a resource that only OpenTofu sees.
    is_tofu = any(is_tofu_file(migration.path.name) for migration in run.migrations)
    return run._replace(ignored=ignored, imports_suffix=".tofu" if is_tofu else ".tf")


def _places(module: Module, rule: Rule) -> dict[tuple[Path, str], int]:
    found = ((d, items) for d, items in rule.find(module) if d.file.lock not in ("ignored", "excluded"))
    return {(declaration.file.path, declaration.address): declaration.line(*items[:1]) for declaration, items in found}


def _takes_imports(repository: Repository, module: Module, options: Options) -> bool:
    if options.imports == "never" or repository.calls_to(module.folder):
        return False
    is_capped = not options.ignore_pins and any(cap(repository, module, need) for need in _IMPORTS_NEED)
    return not is_capped and (options.imports == "always" or repository.is_root(module.folder))


def _test_notes(repository: Repository, module: Module, imports: Sequence[str]) -> list[Note]:
    tests = (path for path in map(Path, repository.scan.tests) if path.is_relative_to(module.folder))
    test = next((path for path in tests if repository.home_of_test(path) == module.folder), None) if imports else None
    return [Note(test, "`terraform test` fails on import blocks. It passes again after `cleanup`.")] if test else []
