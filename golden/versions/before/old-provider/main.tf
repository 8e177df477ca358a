terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 5.0, < 5.70"
    }
  }
}

resource "aws_iam_role" "app" {
  name                = "app"
  assume_role_policy  = local.trust
  managed_policy_arns = ["arn:aws:iam::aws:policy/ReadOnlyAccess"]

  inline_policy {
    name   = "read"
    policy = local.read
  }
}

resource "aws_iam_policy_attachment" "audit" {
  name       = "audit"
  users      = ["ana"]
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}
