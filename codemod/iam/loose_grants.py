"""Tells plain grants from loose ones by their text, without parsing.

A plain grant names a role of its own module, as `role = aws_iam_role.app.name` does. Any other grant is loose. Only a
loose grant can be for a role in another module.
"""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..terraform.reading import Declaration

_ANY_ROLE_ARGUMENT = re.compile(r"\brole(?:s|_name)?\s*=")
_PLAIN_ROLE_ARGUMENT = re.compile(
    r'(?m)^[ \t]*role(?:_name)?\s*=\s*(?:"\$\{)?(aws_iam_role\.[\w-]+)(?:\[[^\]\n]*\])?\.(?:name|id)(?:\}")?[ \t\r]*$'
)
_GRANT_TYPE = re.compile(rb"aws_iam_(?:role_polic|policy_attachment)")
_PLAIN_ROLE = rb'(?:"\$\{)?aws_iam_role\.(?>(?:[\w.-]|\[[\w.]*\])+)(?:\}")?'
_LOOSE_ROLE = re.compile(
    rb'role(?<!\wrole)(?:s|_name)?"?\s*+[=:]\s*+(?!(?:%s|\[(?>(?:\s*+%s\s*+,?)*)\s*+\])[ \t\r]*+(?:[\n#]|//))'
    % (_PLAIN_ROLE, _PLAIN_ROLE)
)


def may_hold_loose_grant(content: bytes) -> bool:
    """Whether a file may hold a loose grant."""
    return bool(_GRANT_TYPE.search(content) and _LOOSE_ROLE.search(content))


def plainly_named_role(grant: "Declaration") -> str | None:
    """The address of the role that a plain grant names. None for a loose grant."""
    named = _PLAIN_ROLE_ARGUMENT.search(grant.text)
    return named[1] if named and len(_ANY_ROLE_ARGUMENT.findall(grant.text)) == len(grant.parts) == 1 else None
