resource "aws_iam_role" "app" {
name = "app"
assume_role_policy = local.trust

lifecycle {
enabled = var.enabled
}
}

resource "aws_iam_role_policy" "app_read" {
  name   = "read"
  role   = aws_iam_role.app.id
  policy = local.read

  lifecycle {
    enabled = var.enabled
  }
}

resource "aws_iam_role_policy" "app_write" {
  name   = "write"
  role   = aws_iam_role.app.id
  policy = local.write

  lifecycle {
    enabled = var.enabled
  }
}

resource "aws_iam_role_policies_exclusive" "app" {
  role_name    = aws_iam_role.app.id
  policy_names = [aws_iam_role_policy.app_read.name, aws_iam_role_policy.app_write.name]

  lifecycle {
    enabled = var.enabled
  }
}
