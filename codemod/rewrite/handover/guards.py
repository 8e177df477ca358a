"""Guards, which stand in for `removed` blocks on old engines.

This finds the resources that take over from a guard, and the two ways past one: `state rm` commands, and a `removed`
block once no cap keeps the engine too old.
"""

import shlex
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ... import hcl
from ...expressions import fingerprint
from ...iam.catalog import GRANT_TYPES, OLD_ATTACHMENT
from ...iam.own_blocks import is_guard
from ...migration.blocks import GUARD_COMMENT, removed_block
from ...rules import ATTACHMENT_RULE
from ...terraform.analysis.instances import CallInstances
from ...terraform.analysis.routes import Route, instance_addresses, instances_along, routes_to
from ...terraform.editor import Editor
from ...terraform.reading import Codebase, Declaration, Module, ModuleCall
from ...terraform.versions.pins import program_of, setups
from ..check import check
from ..exemptions import is_opted_out
from ..options import Options
from ..outcome import StateRemoval
from ..versions import version_hold
from .moves import Move, earlier_addresses, moves_in

_ASK_STATUS = "`tfmigrate-iam status` prints the commands from the state"


class Successors(NamedTuple):
    """The addresses of the resources that take over from one guard."""

    possible: list[str]  # Their labels fit the guard's, as a hand-written resource's may too.
    certain: list[str]  # These also stand where `rewrite` puts them, right above the guard.


def guards_in(module: Module) -> list[Declaration]:
    return [block for block in module.blocks("resource", "prevent_destroy") if is_guard(module, block)]


def successors_of_guards(module: Module) -> Iterator[Successors]:
    guards = guards_in(module)
    blocks = module.blocks("resource", "policy_attachment") if guards else ()
    declared = (block for block in blocks if module.declared(block.address) is block)  # Not an override
    attachments = {block.address: block for block in declared if not is_guard(module, block)}
    by_label = successors_by_label((guard.address for guard in guards), attachments)
    for guard in guards:
        possible = by_label[guard.address]
        yield Successors(possible, list(_written_with(guard, [attachments[address] for address in possible])))


def successors_by_label(guards: Iterable[str], resources: Iterable[str]) -> dict[str, list[str]]:
    """For each guard, the resources whose labels say that they may take over from it. All are addresses in one module.

    Labels are all that a plan shows of this, and `successors_of_guards` adds what the code shows.
    """

    def first_word(address: str) -> str:
        return address.rpartition(".")[2].partition("_")[0]

    alike: dict[str, list[str]] = defaultdict(list)
    for resource in resources:
        alike[first_word(resource)].append(resource)
    # The guard is the old attachment in a migration, and one of the new ones in a rollback.
    return {
        guard: [
            other
            for other in alike[first_word(guard)]
            if _is_named_after(other, guard) or _is_named_after(guard, other)
        ]
        for guard in guards
    }


def _is_named_after(new: str, old: str) -> bool:
    """Whether `new` is a standalone attachment whose label is that of the old attachment, or starts with it."""
    (new_type, _, new_label), (old_type, _, old_label) = new.rpartition("."), old.rpartition(".")
    grant = GRANT_TYPES.get(new_type)
    is_attachment = grant is not None and not grant.is_inline and not grant.is_exclusive
    return old_type == OLD_ATTACHMENT and is_attachment and f"{new_label}_".startswith(f"{old_label}_")


def _written_with(guard: Declaration, possible: Sequence[Declaration]) -> Iterator[str]:
    """The possible successors that `rewrite` has surely written together with the guard.

    It puts them right above the guard, and they all attach one policy. So the nearest is certain, and so is one with
    the guard's own label. Any other may be a hand-written resource that stood above the old attachment already.
    """
    above = guard.file.declarations[: bisect_left(guard.file.starts, guard.start)]
    for block in reversed(above):
        if block not in possible or _policy_of(block) != _policy_of(above[-1]):
            return
        if block is above[-1] or block.labels[-1] == guard.labels[-1]:
            yield block.address


def _policy_of(attachment: Declaration) -> str | None:
    arn = attachment.value("policy_arn")
    return fingerprint(arn) if arn else None


def state_removals(codebase: Codebase, module: Module, address: str) -> Iterator[StateRemoval]:
    """The `state rm` commands for a guard: one for each instance of its module, in each root that applies it."""
    routes = routes_to(codebase, module.folder)
    if routes is None:
        yield StateRemoval(module.folder, address, None, f"there are too many calls to list, but {_ASK_STATUS}")
    for route in routes or ():
        yield from _on_route(codebase, route, module, address)


def _on_route(codebase: Codebase, route: Route, module: Module, address: str) -> Iterator[StateRemoval]:
    """The `state rm` commands for a guard on one route, or a pointer to `status` if the code hides the address."""
    deployment, levels = route.deployment, instances_along(codebase, route.calls)
    folder = deployment.folder if deployment else route.top
    pattern = ".".join([*map(ModuleCall.address_with_any_key, route.calls), address])
    if deployment is None:
        if not codebase.calls_to(route.top) or codebase.deployments_of(route.top):
            yield StateRemoval(folder, pattern, None, f"in each root that applies this module, {_ASK_STATUS}")
    elif isinstance(levels, ModuleCall) or deployment.module != route.top:
        yield StateRemoval(folder, pattern, None, _ASK_STATUS)
    else:
        program = "terragrunt" if deployment.unit else program_of(setups(codebase, folder))
        remark = None if all(level.is_certain for level in levels) else "if that instance exists"
        moves = _moves([*(call.caller for call in route.calls), module], levels)
        for current in instance_addresses(levels, address):
            yield StateRemoval(folder, current, _command(program, current), remark)
            for earlier in earlier_addresses(current, moves):
                yield StateRemoval(folder, earlier, _command(program, earlier), "if the state has this older address")


def _command(program: str, address: str) -> str:
    """The `state rm` command for one address. Given several, `state rm` would ignore a wrong one and succeed."""
    return f"{program} state rm {shlex.quote(address)}"


def _moves(modules: Sequence[Module], levels: Sequence[CallInstances]) -> list[Move]:
    """The `moved` blocks on a route, with addresses from the root."""
    return [
        move
        for depth, module in enumerate(modules)
        for prefix in instance_addresses(levels[:depth], "")
        for move in moves_in(module, prefix)
    ]


def guards_to_upgrade(codebase: Codebase, module: Module, options: Options) -> list[Declaration]:
    """The guards of old attachments that can become `removed` blocks, because no option or cap rules those out."""
    if options.handover != "removed" or ATTACHMENT_RULE not in options.rules:
        return []
    guards = [
        guard for guard in guards_in(module) if guard.resource_type == OLD_ATTACHMENT and not guard.file.read_only
    ]
    guards = [guard for guard in guards if not module.uses(guard.address) and not is_opted_out(guard, ())]
    return [] if not guards or version_hold(codebase, module, ATTACHMENT_RULE, options) else guards


def upgrade_guards(module: Module, addresses: Sequence[str]) -> Module:
    """Replace guards by `removed` blocks. Our comment on a guard is deleted, and others stay. Raises InputError."""
    if not addresses:
        return module
    for address in addresses:
        module = _without_our_comment(module, address)
    editor = Editor(module)
    for guard in filter(None, map(module.declared, addresses)):
        comments = "".join(f"{comment.text}\n" for comment in hcl.comments(guard.text))
        editor.replace(guard, [comments + removed_block(guard.address)])
    upgraded = editor.apply()
    check(module, upgraded, dict.fromkeys(addresses, ()))
    return upgraded


def _without_our_comment(module: Module, address: str) -> Module:
    guard = module.declared(address)
    assert guard
    text = guard.file.text
    comments = guard.lead_comments
    ours = [comment for comment in comments if comment.text.rstrip() in GUARD_COMMENT.splitlines()]
    edits = [hcl.Edit(comment.start, text.index("\n", comment.start) + 1, "") for comment in ours]
    return module.edited({guard.file: hcl.apply_edits(text, edits)})
