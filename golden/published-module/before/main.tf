variable "policy_arns" {
  type    = list(string)
  default = null
}

variable "inline_policies" {
  type    = map(string)
  default = {}
}

variable "users" {
  type    = list(string)
  default = []
}

resource "aws_iam_role" "this" {
  name                = "this"
  assume_role_policy  = local.trust
  managed_policy_arns = var.policy_arns

  dynamic "inline_policy" {
    for_each = var.inline_policies

    content {
      name   = inline_policy.key
      policy = inline_policy.value
    }
  }
}

resource "aws_iam_policy_attachment" "users" {
  name       = "users"
  users      = var.users
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}

output "arn" {
  value = aws_iam_role.this.arn
}
