# One for each stage.
resource "aws_iam_role" "stage" {
  for_each = {
    build = local.read
    ship  = local.write # may publish
  }

  name                = "stage-${each.key}"
  assume_role_policy  = local.trust
  managed_policy_arns = ["arn:aws:iam::aws:policy/ReadOnlyAccess"]

  inline_policy {
    name   = "stage"
    policy = each.value
  }
}

resource "aws_iam_role" "pair" {
  count = 2

  name               = "pair-${count.index}"
  assume_role_policy = local.trust

  inline_policy {
    name   = "pair"
    policy = local.read
  }
}
