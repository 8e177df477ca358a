"""What people commit with or after a migration. The rollback keeps what that did to the grants, or writes nothing."""

import re

import pytest

from tests.support.rewriting import PROVIDER, run, snapshot
from tfmigrate_iam.rollback import conditions

AWS = "arn:aws:iam::aws:policy"
AUDIT, VIEW, ADMIN = (f'"{AWS}/{name}"' for name in ("SecurityAudit", "ReadOnlyAccess", "AdministratorAccess"))
VARIABLES = "".join(f'variable "{name}" {{}}\n' for name in ("on", "other", "users", "arns", "documents"))
IGNORING = "ignore_changes = [roles, users, groups]"


def attachment(users='["ana", "bo"]', arn=AUDIT, more="", label="audit"):
    body = f'{more}name = "audit"\n  users = {users}\n  policy_arn = {arn}'
    return f'resource "aws_iam_policy_attachment" "{label}" {{\n  {body}\n}}\n'


def role(*items):
    return 'resource "aws_iam_role" "app" {\n  name = "app"\n' + "".join(f"  {item}\n" for item in items) + "}\n"


def document(action):
    return f'jsonencode({{ Statement = [{{ Action = "{action}" }}] }})'


def inline(name, policy=None):
    return f'inline_policy {{\n    name = "{name}"\n    policy = {policy or document(f"s3:{name}")}\n  }}'


def dynamic(for_each, name, policy):
    content = f"content {{\n      name = {name}\n      policy = {policy}\n    }}"
    return f'dynamic "inline_policy" {{\n    for_each = {for_each}\n    {content}\n  }}'


def user_grant(user, arn=AUDIT, more=""):
    return f'resource "aws_iam_user_policy_attachment" "{user}" {{\n  {more}user = "{user}"\n  policy_arn = {arn}\n}}\n'


def role_grant(arn, more=""):
    body = f"{more}role = aws_iam_role.app.id\n  policy_arn = {arn}"
    return f'resource "aws_iam_role_policy_attachment" "own" {{\n  {body}\n}}\n'


LISTED = role(f"managed_policy_arns = [{AUDIT}, {VIEW}]")
TWO_BLOCKS = role(inline("read"), inline("write"))
SWITCHED = attachment(more="count = var.on ? 1 : 0\n  ")
LOOP = role(
    dynamic("var.documents", "inline_policy.key", 'jsonencode({ Action = "s3:Get", On = inline_policy.value })')
)


def replace(old, new, count=-1):
    def edit(repo):
        assert old in repo.read(), repo.read()
        (repo.folder / "main.tf").write_text(repo.read().replace(old, new, count))

    return edit


def delete(label):
    def edit(repo):
        text, found = re.subn(rf'(?ms)^resource "\w+_polic\w+" "{label}" {{.*?^}}\n', "", repo.read())
        assert found == 1, repo.read()
        (repo.folder / "main.tf").write_text(re.sub(rf"\w+_polic\w+\.{label}\.\w+,?", "", text))

    return edit


def add(text, name="more.tf"):
    def edit(repo):
        (repo.folder / name).parent.mkdir(exist_ok=True)
        (repo.folder / name).write_text(text)

    return edit


@pytest.fixture(params=["later", "squashed"])
def when(request):
    return request.param


def migrated(repo, old, edits, when="later"):
    """Gives the commit of the migration."""
    repo.commit({"main.tf": old, "variables.tf": PROVIDER + VARIABLES})
    assert run("rewrite", "--imports", "never").exit_code == 0
    migration = repo.commit() if when == "later" else None
    for edit in edits:
        edit(repo)
    last = repo.commit()
    return migration or last


def restored(repo, old, *edits, when="later"):
    """The code of main.tf after the rollback, on one line."""
    result = run("rollback", migrated(repo, old, edits, when))
    assert result.exit_code == 0, result.output
    return " ".join(repo.read().split())


def refusal(repo, old, *edits, when="later"):
    migration = migrated(repo, old, edits, when)
    before = snapshot(repo.folder)
    result = run("rollback", migration)
    assert (result.exit_code, snapshot(repo.folder)) == (1, before), result.output
    return result.stderr


def flat(code):
    return " ".join(code.split())


# Edits that are taken along


def test_a_document(repo, when):
    code = restored(repo, TWO_BLOCKS, replace("s3:read", "s3:list"), when=when)
    assert flat(role(inline("read", document("s3:list")), inline("write"))) in code


def test_one_of_two_equal_documents(repo, when):
    old = role(inline("a", document("s3:Get")), inline("b", document("s3:Get")))
    code = restored(repo, old, replace("s3:Get", "s3:Put", 1), when=when)
    assert flat(role(inline("a", document("s3:Put")), inline("b", document("s3:Get")))) in code


def test_a_heredoc(repo, when):
    old = role(inline("read", '<<EOT\n{"Action": "s3:Get"}\nEOT'))
    restored(repo, old, replace('"s3:Get"}\n', '"s3:Put",\n  "Resource": "*"}\n'), when=when)
    assert old.replace('"s3:Get"}\n', '"s3:Put",\n  "Resource": "*"}\n') in repo.read()


@pytest.mark.parametrize(
    ("old", "was", "now"),
    [
        (TWO_BLOCKS, '"write"', '"store"'),
        (TWO_BLOCKS, document("s3:write"), "file(var.other)"),
        (LOOP, '"s3:Get"', '["s3:Get", "s3:List"]'),
        (LOOP, "var.documents", "var.other"),
        (role(dynamic("var.on ? [1] : []", '"read"', document("s3:Get"))), "var.on", "var.other"),
        (role(dynamic("var.on ? [1] : []", '"read"', document("s3:Get"))), "s3:Get", "s3:Put"),
        (LISTED, VIEW, ADMIN),
        (role("managed_policy_arns = [aws_iam_policy.a.arn, var.other]"), "var.other", "var.arns"),
        (role('for_each = toset(["a", "b"])', inline("read")), '["a", "b"]', '["a", "b", "c"]'),
        (role("for_each = {\n    a = 1\n    b = 2\n  }", inline("read")), "b = 2", "b = 2\n    c = 3"),
        (attachment(), AUDIT, VIEW),
        (attachment(), '"bo"', '"cy"'),
        (attachment("var.users"), "var.users", 'concat(var.users, ["cy"])'),
        (SWITCHED, "var.on", "var.other"),
        (SWITCHED, "var.on", "var.on && var.other"),
    ],
)
def test_an_edit_to_every_copy_of_an_expression(repo, old, was, now):
    code = restored(repo, old, replace(was, now))
    assert flat(old.replace(was, now)) in code
    assert "ignore_changes" not in code


def test_a_count_that_all_resources_gained(repo):
    assert "count = var.on ? 1 : 0" in restored(
        repo, attachment(), replace("  user ", "  count = var.on ? 1 : 0\n  user ")
    )


def test_a_role_that_gained_a_count(repo):
    count = "  count = var.on ? 1 : 0\n"
    edits = [replace(f'{label}" {{\n', f'{label}" {{\n{count}') for label in ('"app', '"app_read')]
    edits += [replace("app.id", "app[0].id"), replace("app_read.name", "app_read[0].name")]
    code = restored(repo, role(inline("read")), *edits)
    assert flat(f'{count} name = "app" {inline("read")}') in code and "ignore_changes" not in code


@pytest.mark.parametrize(
    ("old", "label", "left"),
    [
        (attachment(), "audit_bo", attachment('["ana"]')),
        (LISTED, "app_security_audit", role(f"managed_policy_arns = [{VIEW}]")),
        (TWO_BLOCKS, "app_read", role(inline("write"))),
        (role(inline("read")), "app_read", role("inline_policy {}")),
    ],
)
def test_a_deleted_resource_does_not_return(repo, when, old, label, left):
    code = restored(repo, old, delete(label), when=when)
    assert flat(left) in code
    assert f".{label} " not in code, "its destroy may still be due"


def test_a_deleted_twin_does_not_return(repo, when):
    assert flat(attachment('["ana"]')) in restored(repo, attachment() + user_grant("bo"), delete("bo"), when=when)


def test_a_twin_that_became_optional_is_no_longer_listed(repo):
    edit = replace('  user = "bo"', '  count = var.on ? 1 : 0\n  user = "bo"')
    code = restored(repo, attachment() + user_grant("bo"), edit)
    assert 'users = ["ana"]' in code and IGNORING in code


def test_an_attachment_whose_only_twin_is_gone_stays_away(repo):
    assert '"bo"' not in restored(repo, attachment('["bo"]') + user_grant("bo"), delete("bo"))


def test_what_was_deleted_returns_on_request(repo, when):
    result = run("rollback", migrated(repo, attachment(), [delete("audit_bo")], when), "--allow", "regrant")
    assert attachment() in repo.read()
    assert f'would give {AUDIT} to the user "bo"' in result.stdout


def test_an_arn_that_was_added_to_the_exclusive_list(repo, when):
    code = restored(repo, LISTED, replace("policy_arns = [", f"policy_arns = [{ADMIN}, "), when=when)
    assert flat(role(f"managed_policy_arns = [{AUDIT}, {VIEW}, {ADMIN}]")) in code


def test_the_grant_of_another_role_in_the_exclusive_list(repo):
    """Earlier releases could write this."""
    other = role_grant(ADMIN, "depends_on = [aws_iam_role.app]\n  ").replace("aws_iam_role.app.id", '"other"')
    listing = replace("policy_arns = [", "policy_arns = [aws_iam_role_policy_attachment.own.policy_arn, ")
    result = run("rollback", migrated(repo, LISTED + other, [listing], "squashed"))
    assert f"managed_policy_arns = [{AUDIT}, {VIEW}, {ADMIN}]" in repo.read()
    assert "The role keeps it: check that it should." in result.stdout


def test_a_label_that_changed_without_a_moved_block(repo):
    code = restored(repo, TWO_BLOCKS, replace("app_read", "reading"))
    assert flat(TWO_BLOCKS) in code
    assert "from = aws_iam_role_policy.app_read" in code and "from = aws_iam_role_policy.reading" in code


def test_a_reformat_and_a_move_to_another_file(repo):
    def edit(repo):
        head, mark, tail = repo.read().partition('resource "aws_iam_role_policy"')
        (repo.folder / "main.tf").write_text(head)
        (repo.folder / "policies.tf").write_text((mark + tail).replace(" = ", "    = ").replace("\n", " # ok\n"))

    assert restored(repo, TWO_BLOCKS, edit) == flat(TWO_BLOCKS)
    assert repo.read("policies.tf").count("removed {") == 3


def test_a_role_with_another_name(repo, when):
    code = restored(repo, TWO_BLOCKS, replace('name = "app"', 'name = "web"'), when=when)
    assert flat(TWO_BLOCKS.replace('name = "app"', 'name = "web"')) in code


def test_an_edited_local(repo, when):
    old = 'locals {\n  users = ["ana"]\n}\n\n' + attachment("local.users")
    assert flat(old.replace("ana", "bo")) in restored(repo, old, replace("ana", "bo"), when=when)


# Grants that are protected


@pytest.mark.parametrize("name", ["more.tf", "elsewhere/main.tf"])
@pytest.mark.parametrize("other", [user_grant("cy"), attachment('["cy"]', label="more"), LISTED])
def test_another_grant_of_the_policy(repo, when, name, other):
    assert IGNORING in restored(repo, attachment(), add(other, name), when=when)
    assert repo.read(name) == other


def test_a_new_grant_that_may_be_of_the_policy(repo):
    assert IGNORING in restored(repo, attachment(arn="var.other"), add(user_grant("cy")))


def test_a_second_call_of_the_module(repo):
    call = 'module "{0}" {{\n  source = "./m"\n  user = "{0}"\n}}\n'
    repo.commit({"m/main.tf": 'variable "user" {}\n' + attachment("[var.user]")})
    restored(repo, call.format("ana"), add(call.format("bo")))
    assert IGNORING in repo.read("m/main.tf")


@pytest.mark.parametrize("other", [user_grant("cy", VIEW), user_grant("bo")])
def test_a_grant_that_the_attachment_leaves_alone(repo, other):
    assert flat(attachment()) in restored(repo, attachment(), add(other))


def test_migrating_again_takes_the_protection_back(repo):
    restored(repo, attachment(), add(user_grant("cy")))
    assert run("rewrite", "--imports", "never").exit_code == 0
    assert repo.git("status", "--porcelain") == ""


def test_a_new_grant_on_the_role(repo, when):
    old = f"locals {{\n  arns = {{ a = {AUDIT}, v = {VIEW} }}\n}}\n\n" + role("managed_policy_arns = [local.arns.a]")
    listing = replace("policy_arns = [", "policy_arns = [aws_iam_role_policy_attachment.own.policy_arn, ")
    code = restored(repo, old, add(role_grant("local.arns.v")), listing, when=when)
    assert "managed_policy_arns = [local.arns.a]" in code and "ignore_changes = [managed_policy_arns]" in code
    assert repo.read("more.tf") == role_grant("local.arns.v")


@pytest.mark.parametrize(
    "edit",
    [
        replace("policy_names = [", 'policy_names = ["made-by-hand", '),
        replace("  role_name ", "  count = var.on ? 1 : 0\n  role_name "),
        delete("app"),
        add('resource "aws_iam_role_policy" "x" {\n  name = "x"\n  role = "app"\n  policy = "{}"\n}\n', "b/main.tf"),
    ],
)
def test_a_role_that_may_now_have_other_inline_policies(repo, edit):
    assert "ignore_changes = [inline_policy]" in restored(repo, TWO_BLOCKS, edit)


def test_a_policy_without_a_name_that_the_commit_added(repo):
    nameless = 'resource "aws_iam_role_policy" "app_x" {\n  role = aws_iam_role.app.id\n  policy = "{}"\n}\n'
    assert "ignore_changes = [inline_policy]" in restored(repo, TWO_BLOCKS, add(nameless), when="squashed")
    assert repo.read("more.tf") == nameless


# Refusals


@pytest.mark.parametrize(
    ("old", "edit"),
    [
        (attachment(), replace("  user ", "  count = var.on ? 1 : 0\n  user ", 1)),
        (SWITCHED, replace("var.on", "var.other", 1)),
        (SWITCHED, replace("? 1 : 0", "? 0 : 1", 1)),
        (TWO_BLOCKS, replace('"app_read" {\n', '"app_read" {\n  count = 0\n')),
        (TWO_BLOCKS, replace('"app_read" {\n', '"app_read" {\n  count = var.other != null ? 1 : 0\n')),
        (LISTED, replace("policy_arns = [", f"policy_arns = var.on ? [{ADMIN}] : [")),
        (TWO_BLOCKS, replace('"app_read" {\n', '"app_read" {\n  lifecycle {\n    ignore_changes = [policy]\n  }\n')),
        (LOOP, replace("each.value", '"${each.value}/${each.key}"')),
    ],
)
def test_an_edit_that_the_old_form_cannot_express(repo, when, old, edit):
    assert "conflict" in refusal(repo, old, edit, when=when)


@pytest.mark.parametrize(
    "switch",
    [
        "count = var.other != null ? 1 : 0",
        'count = var.other == "" ? 0 : 1',
        "count = length(var.other) > 0 ? 1 : 0",
        'count = contains(var.other, "prod") ? 1 : 0',
        'count = startswith(var.other, "prod") ? 1 : 0',
        "count = length(var.other)",
        "for_each = toset(var.other)",
        "for_each = toset(compact([var.other]))",
        'count = var.other != null ? "1" : "0"',
        "count = lookup({ prod = 1 }, var.other, 0)",
    ],
)
def test_a_switch_on_an_input_that_the_role_reads_anyway(repo, when, switch):
    old = role("description = jsonencode(var.other)", inline("read"), inline("write"))
    assert "conflict" in refusal(repo, old, replace('"app_read" {\n', f'"app_read" {{\n  {switch}\n'), when=when)


def filtered(test):
    return replace("On = policy })", f"On = policy }}) if {test}")


@pytest.mark.parametrize(
    ("old", "edit"),
    [
        (LOOP, filtered('contains(["read"], key)')),
        (LOOP, filtered('!contains(["read"], key)')),
        (LOOP, filtered("length(policy) > 0")),
        (LOOP, filtered("policy != null")),
        (attachment("[for name, teams in var.users : name]"), replace(": name]", ": name if length(teams) > 0]")),
        (LOOP, filtered("policy.arn != null")),
        (LOOP, filtered("length(var.documents) < 3")),
        (attachment("[var.other]"), replace('var.other != ""', 'var.other == ""')),
        (attachment('["${var.other}-ana"]'), replace("  user ", '  count = var.other != "" ? 1 : 0\n  user ')),
        (attachment(more="count = var.other != null ? 1 : 0\n  "), replace("var.other != null ? 1 : 0", "1", 1)),
        (attachment(more="count = var.on && var.other ? 1 : 0\n  "), replace("&&", "||", 1)),
        (
            attachment('concat(["ana"], var.on ? ["bo"] : [])'),
            replace('"audit_ana" {\n', '"audit_ana" {\n  count = var.on ? 1 : 0\n'),
        ),
        (attachment("var.users"), replace("for_each = ", 'for_each = contains(var.users, "bo") ? [] : ')),
    ],
)
def test_a_condition_that_was_edited_in_the_commit_of_the_migration(repo, old, edit):
    assert "would not grant under the same conditions" in refusal(repo, old, edit, when="squashed")


def test_a_switch_on_a_grant_beside_an_arn_that_only_the_exclusive_list_has(repo):
    old = role("description = var.other", f"managed_policy_arns = [{AUDIT}]")
    switch = replace("  role       =", "  count = var.other != null ? 1 : 0\n  role =")

    def listing(repo):
        listed = rf"policy_arns = concat(\1[*].policy_arn, [{ADMIN}])"
        (repo.folder / "main.tf").write_text(re.sub(r"policy_arns = \[(.*)\.policy_arn\]", listed, repo.read()))

    assert "conflict" in refusal(repo, old, switch, listing, when="squashed")


def test_a_condition_around_an_arn_that_only_the_exclusive_list_has(repo, when):
    old = role("description = var.other", f"managed_policy_arns = [{AUDIT}]")
    edit = replace("policy_arns = [", f'policy_arns = [var.other != null ? {ADMIN} : "", ')
    assert f'var.other != null ? {ADMIN} : ""]' in restored(repo, old, edit, when=when)


def test_a_test_that_switches_no_grant_off(repo):
    edit = filtered("length(var.documents) > 0")
    assert flat(LOOP) in restored(repo, LOOP, edit, when="squashed")


def test_a_switch_on_the_exclusive_resource(repo, when):
    edit = replace("  role_name ", "  count = var.other != null ? 1 : 0\n  role_name ")
    assert "ignore_changes = [inline_policy]" in restored(repo, TWO_BLOCKS, edit, when=when)


@pytest.mark.parametrize("form", ["contains", "chain"])
def test_a_condition_with_hundreds_of_tests(repo, form):
    stages = [f'"stage-{number}"' for number in range(400)]
    chain = " || ".join(f"var.other == {stage}" for stage in stages)
    test = chain if form == "chain" else f"contains([{', '.join(stages)}], var.other)"
    assert f'{test} ? ["ana"] : []' in restored(repo, attachment(f'{test} ? ["ana"] : []'))


def test_two_long_conditions_that_share_their_tests(repo):
    count = " && ".join(f"(var.on.a{number} || var.on.b{number})" for number in range(30))
    test = " || ".join(f"var.on.a{number} && var.on.c{number}" for number in range(30))
    old = attachment(f'{test} ? ["ana"] : []', more=f"count = {count} ? 1 : 0\n  ")
    assert flat(old) in restored(repo, old)


INTRICATE = " && ".join(
    [
        *(f"(var.on.a{number} || var.on.b{number})" for number in range(30)),
        "(" + " || ".join(f"var.on.a{number} && var.on.c{number}" for number in range(30)) + ")",
    ]
)


@pytest.mark.parametrize(
    ("old", "edit"),
    [
        (SWITCHED, replace("var.on ?", f"var.on && {INTRICATE} ?")),
        (TWO_BLOCKS, replace("  role_name ", f"  count = {INTRICATE} ? 1 : 0\n  role_name ")),
    ],
)
def test_a_condition_with_too_many_cases_is_refused(repo, monkeypatch, old, edit):
    monkeypatch.setattr(conditions, "MOST_STEPS", 10_000)  # The real limit takes seconds to reach.
    report = flat(refusal(repo, old, edit, when="squashed"))
    assert re.search(r"main\.tf:\d+: .* cannot be compared in [\d,]+ steps", report)


def test_locals_that_double_a_condition_at_each_step_are_refused(repo):
    steps = (f"l{n + 1} = var.on.a{n} ? local.l{n} : (var.on.b{n} ? local.l{n} : [])\n" for n in range(40))
    old = attachment("local.l40") + f"locals {{\nl0 = var.users\n{''.join(steps)}}}\n"
    assert "cannot be compared" in flat(refusal(repo, old))


def test_a_loop_in_a_role_with_a_constant_count(repo):
    old = role("count = 2", dynamic("var.documents", "inline_policy.key", "inline_policy.value"))
    assert flat(old) in restored(repo, old)


@pytest.mark.parametrize(
    ("old", "edit"),
    [
        (attachment(), replace(AUDIT, VIEW, 1)),
        (attachment(), add(user_grant("audit_bo"), "override.tf")),
        (TWO_BLOCKS, replace("aws_iam_role.app.id", '"another"', 1)),
        (TWO_BLOCKS, replace('"app_read" {\n', '"app_read" {\n  provider = aws.other\n')),
    ],
)
def test_a_resource_that_now_gives_something_else(repo, old, edit):
    assert "conflict" in refusal(repo, old, edit)


def test_a_filter_on_a_list_that_the_exclusive_resource_attaches_by_itself(repo):
    def edit(repo):
        filtered = rf"policy_arns = [for arn in \1 : arn if !contains([{ADMIN}], arn)]"
        (repo.folder / "main.tf").write_text(re.sub(r"policy_arns = (compact.*)", filtered, repo.read()))

    assert "conflict" in refusal(repo, role("managed_policy_arns = [aws_iam_policy.a.arn, var.other]"), edit)


def test_a_generated_file_that_the_migration_did_not_touch(repo):
    waiting = 'resource "terraform_data" "job" {\n  depends_on = [aws_iam_role_policy.app_read]\n}\n'
    marked = add("more.tf linguist-generated\n", ".gitattributes")
    assert "it is generated, and the migration did not touch it" in refusal(repo, TWO_BLOCKS, add(waiting), marked)


def test_a_migration_in_vendored_code_is_undone(repo):
    migration = migrated(repo, TWO_BLOCKS, [add("main.tf linguist-vendored\n", ".gitattributes")])
    assert "before it is pulled or generated again" in run("rollback", migration).stdout
    assert TWO_BLOCKS in repo.read()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("substr(var.other, 1, 23)", "substr(var.other, 12, 3)"),
        ("(var.on || var.other) && var.users", "var.on || (var.other && var.users)"),
    ],
)
def test_an_edit_that_only_moves_a_comma_or_a_parenthesis_is_taken_along(repo, when, before, after):
    old = role(inline("read", f"jsonencode({{ Value = {before} }})"))
    restored(repo, old, replace(before, after), when=when)
    assert after in repo.read()
