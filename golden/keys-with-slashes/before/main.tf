# Joined by a plain slash, `lab` and `dev/read` would give the same key as `lab/dev` and `read`.
resource "aws_iam_policy" "lab" {
  for_each = toset(["read", "dev/read"])

  name   = "lab-${replace(each.key, "/", "-")}"
  policy = local.read
}

resource "aws_iam_role" "lab" {
  for_each = toset(["lab", "lab/dev"])

  name                = replace(each.key, "/", "-")
  assume_role_policy  = local.trust
  managed_policy_arns = [for policy in aws_iam_policy.lab : policy.arn]
}
