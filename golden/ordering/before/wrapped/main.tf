variable "peer" {}

resource "aws_iam_role" "wrapped" {
  name               = "wrapped"
  assume_role_policy = local.trust

  inline_policy {
    name   = "read"
    policy = local.read
  }
}

output "arn" { value = aws_iam_role.wrapped.arn }
