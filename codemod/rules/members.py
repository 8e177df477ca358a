"""Splits a list of principals or of policy ARNs into the resources that it needs."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import hcl
from ..terraform.code import code_of, fingerprint, is_blank, is_null, negate, parsed, unwrap
from ..terraform.compose import branch, concatenation
from ..terraform.names import fresh_name, substitute, uses
from ..terraform.references import as_reference
from ..terraform.tracing import ANY, EMPTY, NULL
from .keys import distinguishing_parts, keyed_loop, repeated_resource
from .labels import hint_for
from .repetition import Guard, Loop, all_of, any_of, identities
from .site import Site

_PRINCIPAL_ID = re.compile(r"^(aws_iam_(?:role|user|group)\..*)\.id$")
_SAME_MEMBERS = frozenset({"compact", "concat", "distinct", "setunion", "sort", "tolist", "toset"})


class Member(NamedTuple):
    code: str  # One name or ARN, in terms of the loop if there is one.
    origin: hcl.Expression
    hint: str
    guards: tuple[Guard, ...] = ()
    loop: Loop | None = None


class _Piece(NamedTuple):
    code: str
    origin: hcl.Expression
    conditions: tuple[str, ...]
    is_single: bool
    is_compacted: bool = False  # Its author expected blanks.


class _Comprehension(NamedTuple):
    collection: str
    key_name: str
    value_name: str
    value: str
    condition: str | None = None


def members(site: Site, node: hcl.Expression, noun: str, allow_overlap: bool) -> list[Member]:
    """Raises Held if the list cannot be keyed.

    Two resources that grant the same thing detach it when either goes, so parts that could overlap share one
    `for_each` where they can. Where they cannot, `allow_overlap` gives each part its own.
    """
    pieces = list(_split(site, node, (), frozenset()))
    unshaped = [piece for piece in pieces if not piece.is_single and not _mirrors(site, piece.code, noun)]
    if unshaped and (not allow_overlap or site.knowledge.is_keyable(code_of(node))):
        whole = pieces[0] if len(pieces) == 1 else _Piece(code_of(node), node, (), False)
        return [_names(site, [whole], noun)]
    known = [piece for piece in unshaped if site.knowledge.is_keyable(piece.code)]
    found = _merged([_single(site, piece) for piece in pieces if piece.is_single])
    found += [_comprehended(site, piece, noun) for piece in pieces if not piece.is_single and piece not in known]
    return found + ([_names(site, known, noun)] if known else [])


def clean_list(site: Site, code: str) -> str:
    """The list without the nulls and empty strings that the old argument skipped."""
    may_hold_blanks = any(site.knowledge.can_be(code, blank, (ANY,)) for blank in (NULL, EMPTY))
    return f"compact({code})" if may_hold_blanks else code


def _split(site: Site, node: hcl.Expression, conditions: tuple[str, ...], within: frozenset[str]) -> Iterator[_Piece]:
    """`within` are the functions that were applied to `node`."""
    inner, is_flattened = unwrap(node), "flatten" in within
    if isinstance(inner, hcl.Tuple):
        for element in inner.elements:
            code = code_of(element)
            # Terraform 0.11 flattened a list within a list.
            if site.knowledge.kind(code) in ("list", "set"):
                yield from _split(site, element, conditions, within)
            elif is_flattened and not site.knowledge.is_string(code):
                yield _Piece(f"flatten([{code}])", element, conditions, False)
            elif not is_blank(element):
                yield _Piece(code, element, conditions, True, "compact" in within)
    elif isinstance(inner, hcl.Conditional):
        condition = code_of(inner.condition)
        yield from _split(site, inner.if_true, (*conditions, condition), within)
        yield from _split(site, inner.if_false, (*conditions, negate(condition)), within)
    elif isinstance(inner, hcl.Call) and not inner.expands and inner.name in {*_SAME_MEMBERS, "flatten"}:
        for argument in inner.arguments:
            yield from _split(site, argument, conditions, within | {inner.name})
    elif not is_null(inner):
        code = code_of(inner)
        is_flat = not is_flattened or site.knowledge.is_string(code, (ANY,))
        yield _Piece(code if is_flat else f"flatten({code})", node, conditions, False)


def _guards(site: Site, piece: _Piece) -> tuple[Guard, ...]:
    return tuple(site.guard(condition) for condition in piece.conditions)


def _single(site: Site, piece: _Piece) -> Member:
    code, guards = site.unless_blank(piece.code, _guards(site, piece), suspected=(NULL, EMPTY) * piece.is_compacted)
    return Member(code, piece.origin, hint_for(code), guards)


def _merged(singles: Sequence[Member]) -> list[Member]:
    """One member for each distinct value, present whenever any of its copies was."""
    copies: dict[str, list[Member]] = {}
    for member in singles:
        copies.setdefault(_PRINCIPAL_ID.sub(r"\1.name", fingerprint(parsed(member.code))), []).append(member)
    found = []
    for first, *others in copies.values():
        found.append(first._replace(guards=any_of([member.guards for member in (first, *others)])))
    return found


def _names(site: Site, pieces: Sequence[_Piece], noun: str) -> Member:
    """One `for_each` over the strings themselves."""
    lists = []
    for piece in pieces:
        site.require_known(piece.code)
        code = f"flatten({piece.code})" if _holds_lists(site, piece.code) else piece.code
        code = f"coalesce({code}, [])" if site.knowledge.can_be(code, NULL) else code
        if len(pieces) > 1:
            code = f"compact({code})"
            code = f"{branch(all_of(_guards(site, piece)))} ? {code} : []" if piece.conditions else code
        lists.append(code)
    collection = clean_list(site, lists[0]) if len(lists) == 1 else concatenation(lists)
    name = fresh_name(noun, [site.declaration.address])
    loop = Loop(collection, f"{name}_key", name, name, "names")
    guards = _guards(site, pieces[0]) if len(pieces) == 1 else ()
    return Member(name, pieces[0].origin, hint_for(pieces[0].code), guards, loop)


def _holds_lists(site: Site, code: str) -> bool:
    node = parsed(code)
    return isinstance(node, hcl.Tuple) and any(site.knowledge.kind(code_of(each)) for each in node.elements)


def _comprehension(code: str, noun: str) -> _Comprehension | None:
    """A for-expression, or the one that a splat abbreviates."""
    node = parsed(code)
    if isinstance(node, hcl.For) and node.key is None:
        value, condition = code_of(node.value), code_of(node.condition) if node.condition else None
        key_name = node.key_name or fresh_name("key", [node.value_name, *filter(None, [value, condition])])
        found = _Comprehension(code_of(node.collection), key_name, node.value_name, value, condition)
    elif isinstance(node, hcl.Traversal) and (splats := [step for step in node.steps if isinstance(step, hcl.Splat)]):
        collection, rest = code[: splats[0].start].rstrip(), code[splats[0].end :]
        if len(splats) > 1 or (splats[0].is_legacy and "[" in rest):
            return None
        found = _Comprehension(collection, "key", noun, noun + rest)
    else:
        return None
    source = parsed(found.collection)
    uses_index = uses(found.value, found.key_name) or uses(found.condition or "0", found.key_name)
    if isinstance(source, hcl.Call) and source.name == "values" and not uses_index and source.arguments:
        return found._replace(collection=code_of(source.arguments[0]))
    return found


def _mirrors(site: Site, code: str, noun: str) -> bool:
    found = _comprehension(code, noun)
    return bool(found and (repeated_resource(site, found.collection) or _single_resource(site, found.collection)))


def _single_resource(site: Site, code: str) -> bool:
    """A splat makes a list of one out of a resource that does not repeat."""
    reference = as_reference(parsed(code))
    declaration = site.module.declared(reference.address) if reference and not reference.steps else None
    if not declaration or declaration.type != "resource":
        return False
    return not declaration.is_repeated and not declaration.lifecycle_value("enabled")


def _comprehended(site: Site, piece: _Piece, noun: str) -> Member:
    found = _comprehension(piece.code, noun)
    if found is None:
        return _names(site, [piece], noun)
    collection, key_name, value_name, value, condition = found
    if _single_resource(site, collection):
        return _single(site, piece._replace(code=substitute(value, {value_name: collection})))
    inner = site.knowledge.looping(key_name, value_name, collection)
    value, filters = site.unless_blank(value, [site.guard(condition, inner)] if condition else [], inner)
    loop = keyed_loop(site, collection, key_name, value_name, value, filters)
    parts = distinguishing_parts(parsed(value), inner, (key_name, value_name)) if loop.form == "other" else None
    if parts and all(code_of(part) == loop.identity for part in parts) and inner.is_string(loop.identity):
        # The old list could name someone twice, which a map cannot. So loop over the set of the keys.
        name = fresh_name("name", [value])
        value = hcl.apply_edits(value, [hcl.Edit(part.start, part.end, name) for part in parts])
        loop = Loop(identities(loop), f"{name}_key", name, name, "names")
    return Member(value, piece.origin, hint_for(collection), _guards(site, piece), loop)
