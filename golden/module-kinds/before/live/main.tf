terraform {
  backend "s3" {}
}

resource "aws_iam_role" "live" {
  name               = "live"
  assume_role_policy = local.trust

  inline_policy {
    name   = "read"
    policy = local.read
  }
}
