terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 5.68, < 5.70"
    }
  }
}

resource "aws_iam_role" "app" {
  name                = "app"
  assume_role_policy  = local.trust
  managed_policy_arns = ["arn:aws:iam::aws:policy/ReadOnlyAccess"]
}

resource "aws_iam_role_policy" "app_read" {
  name   = "read"
  role   = aws_iam_role.app.id
  policy = local.read
}

resource "aws_iam_role_policies_exclusive" "app" {
  role_name    = aws_iam_role.app.id
  policy_names = [aws_iam_role_policy.app_read.name]
}

resource "aws_iam_user_policy_attachment" "audit" {
  user       = "ana"
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}

# Forgets the old resource without detaching the policy. Keep this block.
removed {
  from = aws_iam_policy_attachment.audit

  lifecycle {
    destroy = false
  }
}
