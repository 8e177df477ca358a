# Joined by a plain slash, `lab` and `dev/read` would give the same key as `lab/dev` and `read`.
resource "aws_iam_policy" "lab" {
  for_each = toset(["read", "dev/read"])

  name   = "lab-${replace(each.key, "/", "-")}"
  policy = local.read
}

locals {
  lab_roles = toset(["lab", "lab/dev"])
}

resource "aws_iam_role" "lab" {
  for_each = local.lab_roles

  name               = replace(each.key, "/", "-")
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy_attachment" "lab" {
  for_each = merge([
    for role_key, role in local.lab_roles : {
      for key, policy in aws_iam_policy.lab : "${urlencode(role_key)}/${key}" => {
        role       = aws_iam_role.lab[role_key].id
        policy_arn = policy.arn
      }
    }
  ]...)

  role       = each.value.role
  policy_arn = each.value.policy_arn
}

resource "aws_iam_role_policy_attachments_exclusive" "lab" {
  for_each = local.lab_roles

  role_name   = aws_iam_role.lab[each.key].id
  policy_arns = [for grant in aws_iam_role_policy_attachment.lab : grant.policy_arn if grant.role == aws_iam_role.lab[each.key].id]
}
