"""Text to a lossless tree and back, and edits to that text. Knows no Terraform."""

from .comments import Comment, comments, lead_comments, line_comment
from .edits import Edit, append_item, apply_edits, edit_list, remove_items
from .errors import MAX_DEPTH, MAX_SIZE, ParseError
from .expressions import (
    Call,
    Conditional,
    Entry,
    For,
    GetAttr,
    Index,
    Literal,
    Name,
    Object,
    Operation,
    Parenthesized,
    Splat,
    Traversal,
    Tuple,
    Unary,
    Variable,
)
from .format import format_code
from .lines import Style, detect_style
from .nodes import Attribute, Block, Body, Expression, File, Node
from .parser import parse, parse_expression
from .skim import Outline, skim
from .strings import decode, encode, quote
from .templates import Interpolation, Template, TemplateFor, TemplateIf, Text
from .tokens import Token
from .validate import validate

__all__ = [
    "MAX_DEPTH",
    "MAX_SIZE",
    "Attribute",
    "Block",
    "Body",
    "Call",
    "Comment",
    "Conditional",
    "Edit",
    "Entry",
    "Expression",
    "File",
    "For",
    "GetAttr",
    "Index",
    "Interpolation",
    "Literal",
    "Name",
    "Node",
    "Object",
    "Operation",
    "Outline",
    "Parenthesized",
    "ParseError",
    "Splat",
    "Style",
    "Template",
    "TemplateFor",
    "TemplateIf",
    "Text",
    "Token",
    "Traversal",
    "Tuple",
    "Unary",
    "Variable",
    "append_item",
    "apply_edits",
    "comments",
    "decode",
    "detect_style",
    "edit_list",
    "encode",
    "format_code",
    "lead_comments",
    "line_comment",
    "parse",
    "parse_expression",
    "quote",
    "remove_items",
    "skim",
    "validate",
]
