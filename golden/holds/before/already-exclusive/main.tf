resource "aws_iam_role" "twice" {
  name               = "twice"
  assume_role_policy = local.trust

  inline_policy {
    name   = "read"
    policy = local.read
  }
}

resource "aws_iam_role_policies_exclusive" "twice" {
  role_name    = aws_iam_role.twice.name
  policy_names = []
}
