"""The text of the blocks that we write. It is not indented yet: the formatter does that."""

from .. import hcl
from ..expressions import Code, branch, fresh_name, substitute
from ..iam.catalog import GRANT_TYPES, OLD_ATTACHMENT
from ..iam.own_blocks import TEMPORARY_MOVE
from ..terraform.reading import Declaration
from .model import Argument, Identity, NewResource
from .repetition import expand

GUARD_COMMENT = """\
# Fails every plan until `terraform state rm` has forgotten the old resource, because
# destroying it would detach the policy. It creates nothing. Keep this block."""


def resource_block(resource: NewResource) -> str:
    """The text of a new resource, with its comments.

    resource "aws_iam_role_policy_attachment" "ssm" {
      role       = aws_iam_role.node.name
      policy_arn = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
    }
    """
    codes, provider = {argument.name: argument.code for argument in resource.arguments}, resource.provider
    if resource.provider_key:
        codes["provider"] = resource.provider_key
    (meta_argument, code, *_), values = expand(resource.instances, codes)
    if provider and resource.provider_key:
        provider = provider._replace(code=Code(f"{provider.code}[{values['provider']}]"))
    repetition = _lines(Argument(meta_argument, code, resource.repetition_comments)) if meta_argument else []
    opening, in_lifecycle = ([], repetition) if meta_argument == "enabled" else (repetition, [])
    lifecycle = [*in_lifecycle, *resource.lifecycle]
    arguments = (line for given in resource.arguments for line in _lines(given._replace(code=values[given.name])))
    paragraphs = [
        [*opening, *_lines(provider)],
        [*arguments, *resource.last],
        *([block] for block in resource.blocks),
        _lines(resource.depends_on),
        ["lifecycle {", *lifecycle, "}"] if lifecycle else [],
    ]
    body = "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
    header = f"resource {hcl.quote(resource.type.name)} {hcl.quote(resource.label)} {{"
    return "\n".join([*resource.above, header, *resource.first, body, "}"])


def _lines(argument: Argument | None) -> list[str]:
    if argument is None:
        return []
    line, (above, beside) = f"{argument.name} = {argument.code}", argument.comments
    if beside and "<<" in argument.code and any(token.type == "OPEN_HEREDOC" for token in argument.code.tree.tokens()):
        return [*above, beside, line]  # Nothing may follow a heredoc's marker.
    return [*above, f"{line} {beside}".rstrip()]


def import_block(identity: Identity) -> str:
    """The import block for all instances of a new resource.

    A `count` or `enabled` becomes a `for_each`, since import blocks take nothing else. OpenTofu wants a map or a set of
    strings there.

    import {
      to = aws_iam_role_policy.app_read
      id = "${aws_iam_role.app.id}:read"
    }
    """
    target, meta_argument, code, identifier = identity
    for_each = None
    if meta_argument == "count":
        name = fresh_name("i", [code])
        for_each = _at_most_first_index(code) or f"{{ for {name} in range({code}) : {name} => {name} }}"
        target, identifier = f"{target}[each.value]", substitute(identifier, {"count.index": Code("each.value")})
    elif meta_argument == "for_each":
        for_each, target = code, f"{target}[each.key]"
    elif meta_argument == "enabled":
        for_each = f'toset([for key in ["enabled"] : key if {code}])'
    return import_text(target, identifier, for_each)


def _at_most_first_index(count: Code) -> Code | None:
    """The `for_each` that stands for a count of 0 or 1, or None if the count may be anything else.

    `var.on ? 1 : 0` gives `var.on ? { 0 = 0 } : {}`.
    """
    node = count.tree
    if not isinstance(node, hcl.Conditional):
        return {"0": Code("{}"), "1": Code("{ 0 = 0 }")}.get(count)
    first, second = (_at_most_first_index(Code.of(arm)) for arm in (node.if_true, node.if_false))
    return first and second and Code(f"{branch(Code.of(node.condition))} ? {branch(first)} : {branch(second)}")


def import_text(target: str, identifier: str, for_each: str | None) -> str:
    opening = f"for_each = {for_each}\n\n" if for_each else ""
    return f"import {{\n{opening}to = {target}\nid = {identifier}\n}}"


def moved_block(source: str, target: str) -> str:
    """A temporary `moved` block, which takes an old attachment out of a module that has a `removed` block for it.

    `target` needs a `removed` block of its own.

    moved {
      # Temporary: ...
      from = module.team.aws_iam_policy_attachment.audit
      to   = aws_iam_policy_attachment.team_audit
    }
    """
    return f"moved {{\n{TEMPORARY_MOVE}\nfrom = {source}\nto = {target}\n}}"


def removed_block(address: str, comment: str = "Forgets the old resource without detaching the policy.") -> str:
    """A `removed` block that makes the state forget a resource. Without `destroy = false` it would destroy it."""
    lifecycle = "lifecycle {\ndestroy = false\n}"
    return f"# {comment} Keep this block.\nremoved {{\nfrom = {address}\n\n{lifecycle}\n}}"


def guard_block(address: str, resource: Declaration, comment: str = GUARD_COMMENT) -> str:
    """A guard: a resource with no instances, which fails every plan while the state still has the old ones.

    It stands in for a `removed` block on engines that have none. The provider demands its placeholder arguments.

    resource "aws_iam_policy_attachment" "audit" {
      count = 0
      ...
      lifecycle {
        prevent_destroy = true
      }
    }
    """
    type, label = address.split(".", 1)
    header = f"resource {hcl.quote(type)} {hcl.quote(label)} {{"
    provider = [f"provider = {Code.of(value)}"] if (value := resource.value("provider")) else []
    lifecycle = "lifecycle {\nprevent_destroy = true\n}"
    return "\n".join([comment, header, "count = 0", *provider, "", *_placeholders(type), "", lifecycle, "}"])


def _placeholders(type: str) -> list[str]:
    arn = 'policy_arn = "arn:aws:iam::aws:policy/placeholder"'
    if type == OLD_ATTACHMENT:
        return ['name = "placeholder"', 'groups = ["placeholder"]', arn]
    grant = GRANT_TYPES[type]
    principal = f'{grant.principal_argument} = "placeholder"'
    if grant.is_exclusive:
        return [principal, f"{grant.policy_argument} = []"]
    return [principal, 'policy = "{}"' if grant.is_inline else arn]


def output_block(name: str, value: Code) -> str:
    """A temporary output that passes import IDs up to a root. It has a description because linters ask for one.

    output "iam_migration_app_read" {
      description = "..."
      value       = "${aws_iam_role.app.id}:read"
    }
    """
    description = hcl.quote("Temporary: import IDs for the root module.")
    return f"output {hcl.quote(name)} {{\ndescription = {description}\nvalue = {value}\n}}"
