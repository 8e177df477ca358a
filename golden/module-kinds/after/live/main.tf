terraform {
  backend "s3" {}
}

resource "aws_iam_role" "live" {
  name               = "live"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy" "live_read" {
  name   = "read"
  role   = aws_iam_role.live.id
  policy = local.read
}

resource "aws_iam_role_policies_exclusive" "live" {
  role_name    = aws_iam_role.live.id
  policy_names = [aws_iam_role_policy.live_read.name]
}
