"""Which grants each type of resource stands for."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from .model import Values

Relation = Literal["managed", "inline", "group"]
KINDS = ("role", "user", "group")


class Grant(NamedTuple):
    kind: str
    principal: str | None
    relation: Relation
    policy: str | None  # an ARN, an inline policy's name, or the group that a user is in
    document: str | None = None

    @property
    def identity(self) -> tuple[str | None, ...]:
        return self.kind, self.principal, self.relation, self.policy


class Shape(NamedTuple):
    """A resource type that concerns one principal, and the attributes that name it and its policies."""

    kind: str
    relation: Relation
    principal: str
    policy: str


SINGLE = {
    **{f"aws_iam_{kind}_policy_attachment": Shape(kind, "managed", kind, "policy_arn") for kind in KINDS},
    **{f"aws_iam_{kind}_policy": Shape(kind, "inline", kind, "name") for kind in KINDS},
}
EXCLUSIVE = {
    **{f"aws_iam_{k}_policy_attachments_exclusive": Shape(k, "managed", f"{k}_name", "policy_arns") for k in KINDS},
    **{f"aws_iam_{k}_policies_exclusive": Shape(k, "inline", f"{k}_name", "policy_names") for k in KINDS},
}
PRINCIPALS = {f"aws_iam_{kind}": kind for kind in KINDS}
OLD_ATTACHMENT = "aws_iam_policy_attachment"
MEMBERSHIPS = ("aws_iam_group_membership", "aws_iam_user_group_membership")
GRANTING_TYPES = {*SINGLE, *EXCLUSIVE, *PRINCIPALS, OLD_ATTACHMENT, *MEMBERSHIPS}


def grants_of(resource_type: str, values: Values | None) -> Iterator[Grant]:
    if values is None:
        return
    if shape := SINGLE.get(resource_type):
        document = values.text("policy") if shape.relation == "inline" else None
        yield Grant(
            shape.kind, name_in(values, shape.principal), shape.relation, name_in(values, shape.policy), document
        )
    elif shape := EXCLUSIVE.get(resource_type):
        for policy in values.texts(shape.policy):
            yield Grant(shape.kind, name_in(values, shape.principal), shape.relation, policy)
    elif resource_type == OLD_ATTACHMENT:
        for kind in KINDS:
            for principal in values.texts(f"{kind}s"):
                yield Grant(kind, principal, "managed", name_in(values, "policy_arn"))
    elif resource_type == "aws_iam_role":
        yield from _role_grants(values)
    elif resource_type == "aws_iam_group_membership":
        yield from (Grant("user", user, "group", name_in(values, "group")) for user in values.texts("users"))
    elif resource_type == "aws_iam_user_group_membership":
        yield from (Grant("user", name_in(values, "user"), "group", group) for group in values.texts("groups"))


def name_in(values: Values, attribute: str) -> str | None:
    """A name cannot be empty, so one that is missing has yet to be generated."""
    return values.text(attribute) or None


def _role_grants(values: Values) -> Iterator[Grant]:
    role = name_in(values, "name")
    for arn in values.texts("managed_policy_arns"):
        yield Grant("role", role, "managed", arn)
    for block in values.blocks("inline_policy"):
        name, document = (block.text("name"), block.text("policy")) if block else (None, None)
        if name != "" and document != "":  # without either, a block grants nothing
            yield Grant("role", role, "inline", name, document)
