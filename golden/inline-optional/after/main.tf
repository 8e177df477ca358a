variable "optional_policy" {
  type    = string
  default = null
}

variable "optional_name" {
  type    = string
  default = null
}

resource "aws_iam_role" "optional" {
  name               = "optional"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy" "optional" {
  count = var.optional_policy != null && var.optional_policy != "" ? 1 : 0

  name   = "optional"
  role   = aws_iam_role.optional.id
  policy = var.optional_policy
}

resource "aws_iam_role_policy" "optional_2" {
  count = var.optional_name != null ? 1 : 0

  name   = var.optional_name
  role   = aws_iam_role.optional.id
  policy = local.read
}

resource "aws_iam_role_policies_exclusive" "optional" {
  role_name = aws_iam_role.optional.id
  policy_names = concat(
    aws_iam_role_policy.optional[*].name,
    aws_iam_role_policy.optional_2[*].name,
  )
}
