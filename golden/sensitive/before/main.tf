variable "partner_arn" {
  type      = string
  sensitive = true
}

variable "partner_arns" {
  type      = list(string)
  sensitive = true
  nullable  = false
}

resource "aws_iam_role" "partner" {
  name                = "partner"
  assume_role_policy  = local.trust
  managed_policy_arns = [var.partner_arn]
}

resource "aws_iam_role" "partners" {
  name                = "partners"
  assume_role_policy  = local.trust
  managed_policy_arns = var.partner_arns
}
