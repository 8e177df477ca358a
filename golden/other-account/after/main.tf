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

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_iam_role_policy" "auditor_read" {
  provider = aws.audit

  name   = "read"
  role   = aws_iam_role.auditor.id
  policy = local.read

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_iam_role_policies_exclusive" "auditor" {
  provider = aws.audit

  role_name    = aws_iam_role.auditor.id
  policy_names = [aws_iam_role_policy.auditor_read.name]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_iam_role_policy_attachment" "auditor" {
  provider = aws.audit

  role       = aws_iam_role.auditor.name
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}

# Forgets the old resource without detaching the policy. Keep this block.
removed {
  from = aws_iam_policy_attachment.auditor

  lifecycle {
    destroy = false
  }
}
