variable "arns" {
  type    = list(string)
  default = ["arn:aws:iam::aws:policy/ReadOnlyAccess", ""]
}

variable "maybe_arns" {
  type    = list(string)
  default = null
}

resource "aws_iam_policy" "made_here" {
  name   = "made-here"
  policy = local.read
}

locals {
  mixed_arns = [aws_iam_policy.made_here.arn, "arn:aws:iam::aws:policy/SecurityAudit"]
}

resource "aws_iam_role" "listed" {
  name                = "listed"
  assume_role_policy  = local.trust
  managed_policy_arns = concat(["arn:aws:iam::aws:policy/SecurityAudit"], var.arns)
}

resource "aws_iam_role" "maybe" {
  name                = "maybe"
  assume_role_policy  = local.trust
  managed_policy_arns = var.maybe_arns
}

resource "aws_iam_role" "unkeyed" {
  name                = "unkeyed"
  assume_role_policy  = local.trust
  managed_policy_arns = local.mixed_arns
}

resource "aws_ssm_parameter" "unkeyed" {
  name  = "unkeyed"
  type  = "String"
  value = aws_iam_role.unkeyed.arn
}

output "unkeyed_arns" {
  value = aws_iam_role.unkeyed.managed_policy_arns
}
