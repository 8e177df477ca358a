"""Each grant has one owner, whatever values the inputs take later. tests/differential applies such code for real."""

import re

import pytest

from tests.support.rewriting import PROVIDER, held_codes, new_code, outcome_of
from tests.support.snippets import AUDIT, XRAY

CONTEXT = """
variable "first" { default = "a" }
variable "second" { default = "b" }
variable "names" { type = list(string) }
variable "on" { type = bool }
variable "map" { type = map(object({ name = string })) }
data "aws_partition" "now" {}
data "aws_iam_policy" "audit" { name = "SecurityAudit" }
data "aws_iam_policy" "other" { name = "Other" }
resource "aws_iam_policy" "own" { name = "own" }
resource "aws_iam_role" "named" { name = "named" }
resource "aws_iam_role" "drawn" { name_prefix = "drawn" }
resource "aws_iam_role" "keyed" {
  for_each    = toset(["x", "y"])
  name_prefix = each.key
}
resource "aws_s3_bucket" "one" {}
resource "aws_s3_bucket" "two" {}
module "own" {
  source   = "./own"
  for_each = toset(var.names)
}
module "left" { source = "./own" }
module "right" { source = "./own" }
module "given" {
  source   = "./given"
  for_each = toset(var.names)
  role     = aws_iam_role.drawn.name
}
module "remote" {
  source = "a/b/c"
  count  = 2
}
"""
MODULES = {
    "own/main.tf": 'resource "aws_iam_role" "r" { name_prefix = "r" }\noutput "name" { value = aws_iam_role.r.name }\n',
    "given/main.tf": 'variable "role" {}\noutput "name" { value = var.role }\n',
}


def files(code):
    return {"main.tf": PROVIDER + CONTEXT, "old.tf": code, **MODULES}


def attachment(roles, label="x", arn=f'"{XRAY}"', more=""):
    arguments = f'name = "x"\nroles = {roles}\npolicy_arn = {arn}\n{more}'
    return f'resource "aws_iam_policy_attachment" "{label}" {{\n{arguments}\n}}\n'


def role(*items):
    return "\n".join(['resource "aws_iam_role" "app" {', 'name = "app"', *items, "}\n"])


def inline(name, policy='"document"'):
    return f"inline_policy {{\nname = {name}\npolicy = {policy}\n}}"


def dynamic(collection, name):
    content = f'content {{\nname = {name}\npolicy = "document"\n}}'
    return f'dynamic "inline_policy" {{\nfor_each = {collection}\n{content}\n}}'


def two_loops(*names):
    """Dynamic blocks over one map. In their names, `it` is the key."""
    return [dynamic("var.map", re.sub(r"\bit\b", "inline_policy.key", name)) for name in names]


def grants(tmp_path, code, **options):
    outcome = outcome_of(tmp_path, files(code), **options)
    assert outcome.holds == []
    return [new for each in outcome.migrations for new in each.new_addresses if "_exclusive" not in new]


@pytest.mark.parametrize(
    ("roles", "resources"),
    [
        ('["a", "b"]', 2),
        ('["${var.first}-api", "${var.first}-web"]', 2),
        ('["${var.first}-api-${var.second}", "${var.first}-web-${var.second}"]', 2),
        ("[aws_iam_role.named.name, aws_iam_role.drawn.id, var.first]", 3),
        ('[aws_iam_role.keyed["x"].name, aws_iam_role.keyed["y"].name]', 2),
        ("[module.left.name, module.right.name]", 2),
        ("[module.remote[0].name, module.remote[1].name]", 2),
        ("[aws_iam_role.named.name, aws_iam_role.named.id]", 1),
        ('[aws_iam_role.named.id, "named"]', 1),
        ("[var.first, var.second]", 1),
        ('[var.first, "c"]', 1),
        ('["${var.first}-api", "team-${var.second}"]', 1),
        ('["app", "app${var.on ? "-test" : ""}"]', 1),
        ('["${var.names[var.first]}-logs", "${var.names[var.second]}-s3-logs"]', 1),
        ('["${var.names[var.first]}-logs", "${var.names[var.first]}-s3-logs"]', 1),
        ('["${replace(var.first,".","-")}-api-${var.second}", "${replace(var.first, ".", "-")}-web-${var.second}"]', 2),
        ("var.on ? [var.first] : [var.second]", 1),
        ("concat([aws_iam_role.named.id], var.names)", 1),
        ("concat([aws_iam_role.drawn.id], var.names, [var.first])", 2),
        ("[for each in module.own : each.name]", 1),
        ("[for name in var.names : aws_iam_role.keyed[name].name]", 1),
    ],
)
def test_principals_get_a_resource_each_only_if_they_can_never_meet(tmp_path, roles, resources):
    assert len(grants(tmp_path, attachment(roles))) == resources


@pytest.mark.parametrize(
    ("roles", "code"),
    [
        ("distinct([for each in module.given : each.name])", "unknown-keys"),
        ("module.remote[*].name", "unknown-keys"),
        ('concat([aws_iam_role.keyed["x"].name], values(aws_iam_role.keyed)[*].name)', "shared-grant"),
    ],
)
def test_principals_that_can_meet_and_cannot_be_keys_are_held(tmp_path, roles, code):
    assert held_codes(tmp_path / "held", files(attachment(roles))) == [code]
    allowed = outcome_of(tmp_path / "allowed", files(attachment(roles)), allow=(code,))
    assert allowed.holds == []
    assert any(f"({code})" in note.text for note in allowed.notes)


@pytest.mark.parametrize(
    "names",
    [
        ('"${var.first}-logs"', '"${var.first}-s3-logs"'),  # From `a` to `a-s3`
        ('"app-${var.first}"', '"app-ro-${var.first}"'),  # From `a` to `ro-a`
        ('"${var.first}-${var.second}"', '"${var.first}-s3-${var.second}"'),
        ('format("%s-logs", lower(var.first))', '"${lower(var.first)}-s3-logs"'),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_names_share_a_resource_if_one_edit_can_pass_a_name_from_one_to_the_other(tmp_path, names, order):
    first, second = names[::order]
    assert len(grants(tmp_path / "attachment", attachment(f"[{first}, {second}]"))) == 1
    assert len(grants(tmp_path / "role", role(inline(first), inline(second)))) == 1


def test_a_caller_can_later_make_two_arguments_trade_places(tmp_path):
    child = 'variable "a" {}\nvariable "b" {}\n' + attachment("[var.a, var.b]")
    call = PROVIDER + 'module "child" {\nsource = "./child"\na = "one"\nb = "two"\n}\n'
    assert "for_each = toset(compact([var.a, var.b]))" in new_code(tmp_path, {"main.tf": call, "child/main.tf": child})


@pytest.mark.parametrize(
    ("arns", "resources"),
    [
        (f'["{AUDIT}", aws_iam_policy.own.arn, data.aws_iam_policy.other.arn]', 3),
        (f'["{AUDIT}", data.aws_iam_policy.audit.arn]', 1),
        (f'["{AUDIT}", "arn:${{data.aws_partition.now.partition}}:iam::aws:policy/SecurityAudit"]', 1),
        ('[aws_iam_policy.own.arn, "arn:aws:iam::123456789012:policy/own"]', 0),
        ("[for entry in var.map : entry.name]", 1),
        ("concat([aws_iam_policy.own.arn], var.names)", 0),
    ],
)
def test_arns_share_a_set_or_fall_to_the_exclusive_resource(tmp_path, arns, resources):
    assert len(grants(tmp_path, role(f"managed_policy_arns = {arns}"))) == resources


@pytest.mark.parametrize(
    ("blocks", "resources", "phrase"),
    [
        ([inline('"${aws_s3_bucket.one.id}-read"'), inline('"${aws_s3_bucket.two.id}-read"')], 2, "one.id}-read"),
        ([inline("var.first"), inline("var.second")], 1, "for_each = merge("),
        ([inline('"base"'), dynamic("var.names", "inline_policy.value")], 2, 'policy != "base"'),
        ([inline('"a"'), inline('"b"'), dynamic("var.map", "inline_policy.key")], 3, '!contains(["a", "b"], key)'),
        ([dynamic("var.map", "inline_policy.value.name")], 1, "policy.name => policy..."),
        ([inline("var.first")], 1, "count = var.first != null ? 1 : 0"),
        # With the keys `a` and `a-s3`, two loops give one name.
        (two_loops('"${it}-logs"', '"${it}-s3-logs"'), 1, "for_each = merge("),
        (two_loops("it", 'format("%s-s3", it)'), 1, "for_each = merge("),
        (two_loops('join("-", [trimspace(it), "logs"])', '"${trimspace(it)}-s3-logs"'), 1, "for_each = merge("),
        (two_loops('"${it}-logs"', '"${it}-queues"'), 2, '"${each.key}-queues"'),
        (two_loops('"a-${var.first}-${it}"', '"b-${var.first}-${it}"'), 2, '"b-${var.first}-${each.key}"'),
        # With the keys `k` and `y-a-k`, an edit from `x` to `x-b-y` passes a name from the second loop to the first.
        (two_loops('"${var.first}-a-${it}"', '"${var.first}-b-${it}"'), 1, "for_each = merge("),
    ],
)
def test_inline_names(tmp_path, blocks, resources, phrase):
    assert len(grants(tmp_path, role(*blocks))) == resources
    assert phrase in new_code(tmp_path, files(role(*blocks)))


KEYED_POLICIES = """
variable "files" { type = map(object({ path = string, name = string })) }
resource "aws_iam_policy" "keyed" { for_each = var.files }
resource "aws_iam_policy" "counted" { count = 2 }
"""
OF_NAMES = "managed_policy_arns = [for name in var.names : aws_iam_policy.keyed[name].arn]"
OF_TWO_PARTS = 'managed_policy_arns = [for f in var.files : aws_iam_policy.keyed["${f.path}-${f.name}"].arn]'


@pytest.mark.parametrize(
    ("repetition", "item", "key"),
    [
        (
            "for_each = var.map",
            "managed_policy_arns = values(aws_iam_policy.keyed)[*].arn",
            "${urlencode(role_key)}/${key}",
        ),
        ("for_each = var.map", OF_NAMES, "${urlencode(role_key)}/${name}"),
        ("for_each = var.map", OF_TWO_PARTS, "${urlencode(role_key)}/${f.path}-${f.name}"),
        # An index holds no slash, and neither does a part of an IAM name.
        ("count = 2", "managed_policy_arns = values(aws_iam_policy.keyed)[*].arn", "${index}/${key}"),
        ("for_each = var.map", "managed_policy_arns = aws_iam_policy.counted[*].arn", "${role_key}/${key}"),
        ("for_each = var.map", dynamic("var.files", '"app-${inline_policy.key}"'), "${role_key}/${key}"),
    ],
)
def test_slashes_in_the_parts_of_a_key_cannot_make_two_keys_equal(tmp_path, repetition, item, key):
    assert f'"{key}" =>' in new_code(tmp_path, files(KEYED_POLICIES + role(repetition, item)))


JOBS = 'variable "jobs" { type = map(string) }\nresource "aws_iam_policy" "keyed" { for_each = var.map }\n'


@pytest.mark.parametrize(
    ("code", "key"),
    [
        (attachment('[for team, job in var.jobs : aws_iam_role.keyed["${team}-${job}"].name]'), "${team}-${job}"),
        (attachment('[for k, v in var.jobs : "app-${k}-${v}-${aws_s3_bucket.one.id}"]'), "${k}-${v}"),
        (
            role('managed_policy_arns = [for k, v in var.jobs : aws_iam_policy.keyed[format("%s-%s", k, v)].arn]'),
            "${k}-${v}",
        ),
        (role(dynamic("var.jobs", '"${inline_policy.key}-${inline_policy.value}"')), "${key}-${policy}"),
    ],
)
def test_two_varying_parts_of_a_name_make_one_key(tmp_path, code, key):
    """`a-b` and `c` name the same grant as `a` and `b-c`, so those two must share an instance."""
    assert re.search(rf'"{re.escape(key)}" => .*?\.\.\. }}', new_code(tmp_path, files(JOBS + code)))


def test_two_varying_parts_with_an_unknown_between_them_make_no_key(tmp_path):
    code = attachment('[for k, v in var.jobs : "${k}-${aws_s3_bucket.one.id}-${v}"]')
    assert held_codes(tmp_path, files(JOBS + code)) == ["unknown-keys"]

    code = role(dynamic("var.jobs", '"${inline_policy.key}-${aws_s3_bucket.one.id}-${inline_policy.value}"'))
    (hold,) = outcome_of(tmp_path, files(JOBS + code)).holds
    assert hold.reason.startswith("`aws_s3_bucket.one.id` may be unknown")


def test_one_varying_part_is_the_key_however_often_it_stands_in_the_name(tmp_path):
    code = role(dynamic("var.jobs", '"${inline_policy.key}-${aws_s3_bucket.one.id}-${inline_policy.key}"'))
    assert "for_each = var.jobs " in new_code(tmp_path, files(JOBS + code))


def standalone(type, **arguments):
    lines = "".join(f"{name} = {value}\n" for name, value in arguments.items())
    return f'resource "{type}" "twin" {{\n{lines}}}\n'


def test_a_standalone_twin_is_reused_and_names_its_role_by_id(tmp_path):
    twins = standalone("aws_iam_role_policy_attachment", role='"app"', policy_arn=f'"{AUDIT}"')
    twins += standalone("aws_iam_role_policy", role="aws_iam_role.app.name", name='"read"', policy='"document"')
    code = role(f'managed_policy_arns = ["{AUDIT}"]', inline('"read"')) + twins
    assert grants(tmp_path, code) == []
    result = new_code(tmp_path, files(code))
    assert result.count("role = aws_iam_role.app.id") == 2
    assert "policy_arns = [aws_iam_role_policy_attachment.twin.policy_arn]" in result


@pytest.mark.parametrize(("ending", "resources"), [("s3-logs", 0), ("queues", 1)])
def test_a_standalone_loop_that_can_build_the_same_arn_gets_no_second_resource(tmp_path, ending, resources):
    arn = '"arn:aws:iam::123456789012:policy/${{{}}}-{}"'.format
    listed = role(f"managed_policy_arns = [for name in var.names : {arn('name', 'logs')}]")
    loop = {"for_each": "toset(var.names)", "role": "aws_iam_role.app.id", "policy_arn": arn("each.value", ending)}
    assert len(grants(tmp_path, listed + standalone("aws_iam_role_policy_attachment", **loop))) == resources


def test_a_twin_that_comes_and_goes_gets_no_second_resource(tmp_path):
    twin = standalone("aws_iam_role_policy_attachment", count="var.on ? 1 : 0", role='"app"', policy_arn=f'"{AUDIT}"')
    code = role(f'managed_policy_arns = ["{AUDIT}"]') + twin
    assert grants(tmp_path, code) == []
    assert held_codes(tmp_path, files(code), exclusive=False) == ["shared-grant"]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"policy": '"another"'}, "duplicate-name"),
        ({"policy": '"document"', "count": "var.on ? 1 : 0"}, "shared-grant"),
    ],
)
def test_an_inline_twin_that_differs_is_held(tmp_path, arguments, code):
    twin = standalone("aws_iam_role_policy", role="aws_iam_role.app.id", name='"read"', **arguments)
    assert held_codes(tmp_path, files(role(inline('"read"')) + twin)) == [code]


def test_attachments_that_repeat_a_grant_end_with_one_owner(tmp_path):
    twin = standalone("aws_iam_role_policy_attachment", role="aws_iam_role.named.id", policy_arn=f'"{XRAY}"')
    code = attachment('["named", "b"]') + attachment('["b", "c"]', "y") + twin
    code += 'output "roles" { value = aws_iam_policy_attachment.y.roles }\n'
    assert grants(tmp_path, code) == ["aws_iam_role_policy_attachment.x_b", "aws_iam_role_policy_attachment.y_c"]
    assert "y_c.role, aws_iam_role_policy_attachment.x_b.role" in new_code(tmp_path, files(code))


def test_a_list_of_principals_that_is_made_a_set_where_it_is_read_gets_no_second_toset(tmp_path):
    code = attachment("var.names") + 'output "roles" { value = toset(aws_iam_policy_attachment.x.roles) }\n'
    assert "value = toset([for grant in aws_iam_role_policy_attachment.x : grant.role])" in new_code(
        tmp_path, files(code)
    )


LATE = 'data "aws_region" "late" {\ndepends_on = [aws_s3_bucket.one]\n}\n'


def test_an_arn_that_is_read_late_leaves_the_exclusive_resource_alone(tmp_path):
    code = LATE + role('managed_policy_arns = ["arn:${data.aws_region.late.name}/x"]')
    assert grants(tmp_path, code) == []
    result = new_code(tmp_path, files(code))
    assert "force_detach_policies = true" in result
    assert "ignore_changes = [force_detach_policies]" in result


def test_a_caller_out_of_sight_may_have_an_arn_read_late(tmp_path):
    code = 'data "aws_partition" "now" {}\n' + role('managed_policy_arns = ["arn:${data.aws_partition.now.id}/x"]')
    assert 'resource "aws_iam_role_policy_attachment" ' not in new_code(tmp_path, {"main.tf": code})


@pytest.mark.parametrize("code", [attachment("[data.aws_region.late.id]"), role(inline("data.aws_region.late.id"))])
def test_a_name_that_is_read_late_is_held(tmp_path, code):
    assert held_codes(tmp_path, files(LATE + code)) == ["deferred-read"]


@pytest.mark.parametrize(
    "source", ['data.sops_file.s.data["a"]', 'data.vault_generic_secret.s.data["a"]', "module.hidden.names"]
)
def test_a_secret_is_no_key(tmp_path, source):
    code = 'data "sops_file" "s" {}\ndata "vault_generic_secret" "s" {}\nmodule "hidden" { source = "./hidden" }\n'
    hidden = {"hidden/main.tf": 'output "names" {\nvalue = "a,b"\nsensitive = true\n}\n'}
    all_files = files(code + attachment(f'split(",", {source})')) | hidden
    assert held_codes(tmp_path, all_files, allow=("unknown-keys",)) == ["unknown-keys"]


@pytest.mark.parametrize(
    ("meta_argument", "expected"),
    [
        ("", ["unknown-keys"]),
        ("for_each = toset(local.names)", []),
        ("for_each = toset(concat(local.names, var.names))", []),
        ("count = length(local.names)", ["unknown-keys"]),
        ("count = local.names != null ? 1 : 0", ["unknown-keys"]),
    ],
)
def test_what_keys_another_resource_is_known(tmp_path, meta_argument, expected):
    code = f'locals {{ names = module.remote[0].names }}\nresource "a" "b" {{\n{meta_argument}\n}}\n'
    assert held_codes(tmp_path, files(code + attachment("local.names"))) == expected


def test_a_kept_role_keeps_its_grants(tmp_path):
    code = role("managed_policy_arns = var.names", "lifecycle { destroy = false }")
    assert "policy_arn = each.value lifecycle { destroy = false }" in new_code(tmp_path, files(code))
    assert held_codes(tmp_path, files(code), exclusive=False) == ["side-effects"]


def attached(role, arn=f'"{XRAY}"', more=""):
    return f'resource "aws_iam_role_policy_attachment" "there" {{\nrole = {role}\npolicy_arn = {arn}\n{more}\n}}\n'


@pytest.mark.parametrize(
    ("repetition", "theirs", "name"),
    [
        ("for_each = toset(var.names)", "for_each = aws_iam_role.app", "each.value.name"),
        ("count = 2", "count = length(aws_iam_role.app)", "aws_iam_role.app[count.index].name"),
        ("count = var.on ? 1 : 0", "count = var.on ? 1 : 0", "aws_iam_role.app[count.index].name"),
    ],
)
def test_a_standalone_grant_that_repeats_with_the_role_is_reused(tmp_path, repetition, theirs, name):
    code = role(repetition, f'managed_policy_arns = ["{XRAY}"]') + attached(name, more=theirs)
    result = new_code(tmp_path, files(code))
    assert result.count(XRAY) == 1
    assert "force_detach_policies" not in result


def test_a_standalone_grant_that_is_the_same_only_until_a_local_is_edited_is_no_stand_in(tmp_path):
    code = "locals {\nrole = aws_iam_role.drawn.name\narn = aws_iam_policy.own.arn\n}\n"
    code += attached("local.role", "local.arn") + attachment("[aws_iam_role.drawn.id]", arn="aws_iam_policy.own.arn")
    assert held_codes(tmp_path, files(code)) == ["shared-grant"]


def test_an_arn_built_from_a_policys_name_is_that_policy(tmp_path):
    arns = '[aws_iam_policy.own.arn, "arn:aws:iam::1:policy/${aws_iam_policy.own.name}"]'
    assert grants(tmp_path, role(f"managed_policy_arns = {arns}")) == []  # The exclusive resource has both.


def test_a_reused_grant_that_waits_for_a_user_two_modules_up_is_held(tmp_path):
    def call(source, waited):
        return f'module "m" {{\nsource = "{source}"\nwaited = {waited}\n}}\n'

    variable, twin = 'variable "waited" {}\n', attached("aws_iam_role.app.id", more="depends_on = [var.waited]")
    inner = variable + role(f'managed_policy_arns = ["{XRAY}"]') + twin
    modules = {
        "m/main.tf": variable + call("./n", "var.waited") + 'output "arn" { value = module.m.arn }\n',
        "m/n/main.tf": inner + 'output "arn" { value = aws_iam_role.app.arn }\n',
    }
    for tag, expected in (("module.m.arn", ["ordering-cycle"]), ("1", [])):
        root = (
            PROVIDER + call("./m", "aws_s3_bucket.b") + f'resource "aws_s3_bucket" "b" {{ tags = {{ a = {tag} }} }}\n'
        )
        assert held_codes(tmp_path / tag, {"main.tf": root, **modules}) == expected


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("var.on ? aws_iam_role.own[0].id : var.given", '(var.on ? true : var.given != "")'),
        ("local.either", '(var.on ? true : var.given != "")'),
        ("try(aws_iam_role.own[0].id, var.given)", '(length(aws_iam_role.own) > 0 ? true : var.given != "")'),
    ],
)
def test_only_the_branch_that_can_be_blank_is_tested(tmp_path, name, count):
    context = (
        'variable "given" { default = "" }\n'
        'resource "aws_iam_role" "own" { count = var.on ? 1 : 0 }\n'
        "locals { either = var.on ? aws_iam_role.own[0].id : var.given }\n"
    )
    assert f"count = {count} ? 1 : 0" in new_code(tmp_path, files(context + attachment(f"[{name}]")))


def test_what_only_the_name_waited_for_is_still_waited_for(tmp_path):
    code = attachment('["named"]').replace('name = "x"', "name = aws_iam_role.named.name")
    assert "depends_on = [aws_iam_role.named]" in new_code(tmp_path / "by text", files(code))
    assert "depends_on" not in new_code(tmp_path / "read", files(code.replace('"named"]', "aws_iam_role.named.name]")))


def test_a_suppression_beside_the_header_reaches_each_new_resource(tmp_path):
    code = attachment('["a", "b"]').replace("{", "{ # trivy:ignore:AVD-AWS-0143", 1)
    assert new_code(tmp_path, files(code)).count("trivy:ignore") == 2


@pytest.mark.parametrize(
    ("roles", "lifecycle", "expected"),
    [
        ("var.names", "prevent_destroy = true", ["side-effects"]),
        ("[var.first]", "prevent_destroy = true", ["side-effects"]),
        ('["a", aws_iam_role.named.name]', "prevent_destroy = true", []),
        ("var.names", "precondition { condition = length(var.names) > 0 }", ["side-effects"]),
        ("var.names", "precondition { condition = var.on }", []),
    ],
)
def test_a_safeguard_that_would_mean_something_else_for_each_principal(tmp_path, roles, lifecycle, expected):
    assert held_codes(tmp_path, files(attachment(roles, more=f"lifecycle {{\n{lifecycle}\n}}"))) == expected
