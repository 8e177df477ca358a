resource "aws_iam_role" "app" {
  name               = "app"
  assume_role_policy = local.trust

  inline_policy {
    name   = "seed"
    policy = local.read
  }

  lifecycle {
    ignore_changes = all
  }
}
