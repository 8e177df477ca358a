variable "arns" {
  default = []
}

resource "aws_iam_role" "this" {
  name                = "this"
  assume_role_policy  = local.trust
  managed_policy_arns = var.arns
}
