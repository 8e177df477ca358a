provider "aws" {}

variable "arns" {
  type     = list(string)
  nullable = false
}

resource "aws_iam_role" "queue" {
  name                = "queue"
  assume_role_policy  = local.trust
  managed_policy_arns = var.arns
}
