provider "aws" {}

module "role" {
  source = "../.."
}

resource "aws_iam_role" "example" {
  name               = "example"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy" "example_read" {
  name   = "read"
  role   = aws_iam_role.example.id
  policy = local.read
}

resource "aws_iam_role_policies_exclusive" "example" {
  role_name    = aws_iam_role.example.id
  policy_names = [aws_iam_role_policy.example_read.name]
}
