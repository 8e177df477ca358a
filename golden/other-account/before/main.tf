provider "aws" {
  alias = "audit"

  assume_role {
    role_arn = "arn:aws:iam::222222222222:role/admin"
  }
}

resource "aws_iam_role" "auditor" {
  provider = aws.audit

  name               = "auditor"
  assume_role_policy = local.trust

  inline_policy {
    name   = "read"
    policy = local.read
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_iam_policy_attachment" "auditor" {
  provider = aws.audit

  name       = "auditor"
  roles      = [aws_iam_role.auditor.name]
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}
