variable "spare" {
  default = true
}

variable "padded_arn" {
  default = " "
}

resource "aws_iam_policy" "spare" {
  count = var.spare ? 1 : 0

  name   = "spare"
  policy = local.read
}

resource "aws_iam_role" "spare" {
  count = var.spare ? 1 : 0

  name               = "spare"
  assume_role_policy = local.trust
}

locals {
  spare_arn = one(aws_iam_policy.spare[*].arn)
}

resource "aws_iam_role" "frugal" {
  name                = "frugal"
  assume_role_policy  = local.trust
  managed_policy_arns = compact(["arn:aws:iam::aws:policy/ReadOnlyAccess", local.spare_arn, trimspace(var.padded_arn)])
}

resource "aws_iam_role" "steady" {
  name               = "steady"
  assume_role_policy = local.trust
}

resource "aws_iam_policy" "for_spare" {
  name   = "for-spare"
  policy = local.read
}

resource "aws_iam_policy_attachment" "for_spare" {
  name       = "for-spare"
  roles      = [aws_iam_role.steady.name, join("", aws_iam_role.spare.*.id)]
  policy_arn = aws_iam_policy.for_spare.arn
}
