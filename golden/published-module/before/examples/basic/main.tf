provider "aws" {}

module "role" {
  source = "../.."
}

resource "aws_iam_role" "example" {
  name               = "example"
  assume_role_policy = local.trust

  inline_policy {
    name   = "read"
    policy = local.read
  }
}
