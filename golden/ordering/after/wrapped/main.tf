variable "peer" {}

resource "aws_iam_role" "wrapped" {
  name               = "wrapped"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy" "wrapped_read" {
  name   = "read"
  role   = aws_iam_role.wrapped.id
  policy = local.read
}

resource "aws_iam_role_policies_exclusive" "wrapped" {
  role_name    = aws_iam_role.wrapped.id
  policy_names = [aws_iam_role_policy.wrapped_read.name]
}

output "arn" {
  value = aws_iam_role.wrapped.arn

  depends_on = [aws_iam_role_policy.wrapped_read]
}
