resource "aws_iam_role" "made" {
  name_prefix        = "made-"
  assume_role_policy = local.trust
}

locals {
  roles = [aws_iam_role.made.name]
}

resource "aws_iam_policy_attachment" "audit" {
  name       = "audit"
  roles      = local.roles
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}
