"""All the values that an expression can have, spelled so that two ways to write one grant come out alike.

`iam/sameness.py` tells whether two expressions may meet. This tells whether one has a value that the other lacks, and
it reads documents too. Both `users = concat(var.admins, ["ana"])` and `user = each.value` over that list give
`var.admins` and `"ana"`. It stops at the module's edge, so the answer holds whatever callers pass.
"""

import hashlib
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from .. import hcl
from ..expressions import Code, descendants, free_names, is_blank, is_call, unwrap
from ..iam.catalog import GRANT_TYPES, OLD_ATTACHMENT, PRINCIPAL_TYPES, ROLE
from ..splitting.construct import repetition_to_follow
from ..terraform.analysis import ANY, KEYS, Field, Input, ScopedValue, ValuePath, origins, repetition_of
from ..terraform.analysis.tracing import Source
from ..terraform.reading import Codebase, Declaration, Module, ModuleCall, in_a_cycle, remembered_for_good

_LAYOUT = frozenset({"LPAREN", "RPAREN", "COMMA", "NEWLINE"})  # Types of token
_TEXT_IN_A_HOLE = re.compile(r'\$\{"([^"]*)"\}')
_LONGEST_SPELLING = 200  # Locals that each read the last one twice would double it at every step.


class _ModulesApart(Codebase):
    """A codebase in which no module calls another, and no variable has a value."""

    def calls_to(self, folder: Path) -> list[ModuleCall]:
        return []

    def callee(self, module: Module, call: Declaration) -> None:
        return None

    def is_entry(self, folder: Path) -> bool:
        return False

    def has_unseen_callers(self, folder: Path) -> bool:
        return False


@remembered_for_good
def _apart(codebase: Codebase) -> _ModulesApart:
    return _ModulesApart(codebase.scan)


def possible_values(codebase: Codebase, value: ScopedValue | None, unless_of: Collection[str] = ()) -> frozenset[str]:
    """Each value that the expression can have, as a text that is only for comparing.

    Null and empty values are left out, and so is what is read from the resources at the addresses `unless_of`.
    """
    if not value:
        return frozenset()
    apart = _apart(codebase)
    sources = (
        found for found in origins(apart, value) if not (isinstance(found, Field) and found.address in unless_of)
    )
    return frozenset(text for source in sources for text in _values_of(apart, source))


def spelling(codebase: Codebase, value: ScopedValue) -> str:
    """The expression without its layout, and with each name in it replaced by what that name stands for."""
    return _spelling(_apart(codebase), value)


@in_a_cycle(frozenset[str]())
def _followed(codebase: _ModulesApart, value: ScopedValue) -> frozenset[str]:
    return frozenset(text for source in origins(codebase, value) for text in _values_of(codebase, source))


def _values_of(codebase: _ModulesApart, source: Source) -> Iterator[str]:
    if isinstance(source, Field) and (configured := _configured(source)):
        yield from _followed(codebase, configured)
    elif not isinstance(source, ScopedValue):
        yield _spelled_source(codebase, source)
    elif is_blank(source.node) or is_call(source.node, "one"):  # The element of `one` is a source too.
        return
    elif not source.path and isinstance(source.node, hcl.Tuple | hcl.For | hcl.Call | hcl.Traversal):
        inner = _followed(codebase, source._replace(path=(ANY,)))  # It may be a list that gets flattened.
        yield from inner or ([] if isinstance(source.node, hcl.Tuple | hcl.For) else [_spelling(codebase, source)])
    else:
        yield _spelled_source(codebase, source)


def _configured(field: Field) -> ScopedValue | None:
    """The expression that sets the attribute which `field` reads, if that is an attribute of a grant.

    A migration points readers of an old attribute at a new one. Following both to their value makes them compare equal.
    """
    name = field.path[0] if field.path else ""
    is_grant = field.type in (*GRANT_TYPES, OLD_ATTACHMENT) or (field.type, name) == (ROLE, "managed_policy_arns")
    name = "name" if (field.type, name) == (OLD_ATTACHMENT, "id") else name
    return field.configured(name, field.path[1:]) if is_grant and name else None


def _spelled_source(codebase: _ModulesApart, source: Source) -> str:
    if isinstance(source, Input):
        return source.address + _spelled_path(source.path)
    if isinstance(source, ScopedValue):
        return _spelling(codebase, source._replace(path=())) + _spelled_path(source.path)
    if not isinstance(source, Field):
        return "?"
    assert source.scope.owner
    key = (source.key,) if repetition_of(source.scope.owner).is_many else ()
    is_name = source.type in PRINCIPAL_TYPES and source.path[:1] == ("id",)
    return source.address + _spelled_path((*key, *(("name",) if is_name else source.path)))


def _spelled_path(path: ValuePath) -> str:
    """A path as text: `.name` for an attribute, and `*` for any element or key.

    A final `*` is dropped, so that a list, its elements and a set's keys are all spelled alike.
    """
    return "".join("*" if step in (ANY, KEYS) else f".{step}" for step in path).rstrip("*")


@in_a_cycle("?")
def _spelling(codebase: _ModulesApart, value: ScopedValue) -> str:
    node, scope = unwrap(value.node), value.scope
    if isinstance(node, hcl.Name):  # The key of an object, written without quotes
        return hcl.quote(node.name)
    uses = {use.start: use for _, use in free_names(node)}
    # A migration renames a loop's variable where it would hide another, so these go by their position.
    loops = (loop for loop in descendants(node) if isinstance(loop, hcl.For | hcl.TemplateFor))
    loop_names = [name for loop in loops for name in (loop.key_name, loop.value_name)]
    operations = (inner for inner in descendants(node) if isinstance(inner, hcl.Operation | hcl.Unary))
    groups = [part for inner in operations for part in inner.nodes() if _groups_operators(part)]
    meaningful = {offset for group in groups for offset in (group.start, group.end - 1)}
    pieces, done = [], 0
    for token in node.tokens():
        if token.start < done:
            continue
        if use := uses.get(token.start):
            pieces.append(_spelled_use(codebase, ScopedValue(use, scope)))
            done = use.end
        elif token.type == "NUMBER":  # Without their commas, `1, 23` and `12, 3` would be alike.
            pieces.append(f"{token.text}{';' if token.end < node.end else ''}")
        elif token.type not in _LAYOUT or token.start in meaningful:
            name, dot, rest = token.text.replace("\r", "").partition(".")
            is_loop_name = name in loop_names and token.type in ("NAME", "REFERENCE")
            pieces.append(f"{loop_names.index(name) if is_loop_name else name}{dot}{rest}")
    text = _TEXT_IN_A_HOLE.sub(r"\1", "".join(pieces))
    if len(text) <= _LONGEST_SPELLING:
        return text
    return f"{text[:40]}... ({hashlib.sha256(hcl.encode(text)).hexdigest()[:16]})"


def _groups_operators(operand: hcl.Node) -> bool:
    """Whether it has parentheses that change the meaning, as in `(a || b) && c`."""
    return isinstance(operand, hcl.Parenthesized) and isinstance(unwrap(operand), hcl.Operation | hcl.Conditional)


def _spelled_use(codebase: _ModulesApart, use: ScopedValue) -> str:
    owner = use.scope.owner
    if use.node.code == "count.index":
        if not owner or not repetition_of(owner).is_many:
            return "0"
        return _spelling(codebase, use._replace(node=Code(f"range({repetition_to_follow(owner).code})").tree))
    texts = set[str]()
    for source in origins(codebase, use):
        if isinstance(source, Field) and (configured := _configured(source)):
            texts |= _followed(codebase, configured)
        elif isinstance(source, ScopedValue) and source.node is use.node:  # A splat
            texts |= _followed(codebase, use._replace(path=(ANY,)))
        else:
            texts.add(_spelled_source(codebase, source))
    return "|".join(sorted(texts)) or "?"
