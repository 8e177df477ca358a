"""Recognises common ways of writing a value."""

import re

from .. import hcl
from .code import code_of, fingerprint, parsed, text_of, unwrap
from .compose import template
from .module import Module
from .references import as_reference

_RESOURCE = r"((?:data\.)?[\w-]+\.[\w-]+)"
_EACH = rf"{_RESOURCE}(?:\[\*\]|\.\*)\.\w+"
_BLANK = '(?:null|"")'
# Over code without spaces.
_IDIOMS = re.compile(
    rf'one\({_EACH}\)|join\("",{_EACH}\)|try\({_RESOURCE}\[0\]\.\w+,{_BLANK}\)'
    rf"|element\(concat\({_EACH},\[{_BLANK}\]\),0\)|concat\({_EACH},\[{_BLANK}\]\)\[0\]"
)
_MOST_LOCALS = 8


def optional_resource(module: Module, node: hcl.Expression) -> str | None:
    """The counted resource whose attribute `node` is, if `node` is blank exactly when that resource has no instance."""
    for _ in range(_MOST_LOCALS):
        reference = as_reference(unwrap(node))
        symbol = module.symbol(reference.address) if reference and not reference.steps else None
        if not symbol or not isinstance(symbol.node, hcl.Attribute):
            break
        node = symbol.node.value
    is_short = node.end - node.start < 400
    match = _IDIOMS.fullmatch(fingerprint(node)) if is_short else None
    address = match[match.lastindex or 0] if match else None
    return address if address and not address.startswith("module.") and module.argument(address, "count") else None


def format_as_template(call: hcl.Call) -> hcl.Expression | None:
    """The template that a call of `format` with plain verbs amounts to."""
    pattern = text_of(call.arguments[0]) if call.arguments else None
    texts, values = re.split("%[svd]", pattern or "%"), call.arguments[1:]
    if len(texts) != len(values) + 1 or "%" in "".join(texts) or call.expands:
        return None
    parts = [part for text, value in zip(texts, values, strict=False) for part in (hcl.quote(text), code_of(value))]
    return parsed(template(*parts, hcl.quote(texts[-1]), separator=""))
