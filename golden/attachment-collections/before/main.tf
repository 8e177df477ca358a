variable "staff" {
  type    = list(string)
  default = ["ivo", "", "ivo"]
}

variable "squads" {
  type    = set(string)
  default = null
}

variable "with_guest" {
  default = true
}

locals {
  seats = [{ user = "ivo" }, { user = "jun" }, { user = "ivo" }]
}

resource "aws_iam_policy" "by_variable" {
  name   = "by-variable"
  policy = local.read
}

resource "aws_iam_policy" "by_splat" {
  name   = "by-splat"
  policy = local.read
}

resource "aws_iam_policy" "by_filter" {
  name   = "by-filter"
  policy = local.read
}

resource "aws_iam_policy" "by_lookup" {
  name   = "by-lookup"
  policy = local.read
}

resource "aws_iam_policy" "by_parts" {
  name   = "by-parts"
  policy = local.read
}

resource "aws_iam_role" "shard" {
  count = 2

  name_prefix        = "shard${count.index}-"
  assume_role_policy = local.trust
}

resource "aws_iam_role" "guest" {
  count = var.with_guest ? 1 : 0

  name               = "guest"
  assume_role_policy = local.trust
}

resource "aws_iam_user" "staff" {
  for_each = toset(["ivo", "jun"])

  name = each.key
}

resource "aws_iam_policy_attachment" "by_variable" {
  name       = "by-variable"
  users      = var.staff
  groups     = var.squads
  policy_arn = aws_iam_policy.by_variable.arn

  depends_on = [aws_iam_user.staff]
}

resource "aws_iam_policy_attachment" "by_splat" {
  name       = "by-splat"
  roles      = aws_iam_role.shard.*.id
  users      = values(aws_iam_user.staff)[*].name
  policy_arn = aws_iam_policy.by_splat.arn
}

resource "aws_iam_policy_attachment" "by_filter" {
  name       = "by-filter"
  users      = [for key, user in aws_iam_user.staff : user.id if key != "jun"]
  policy_arn = aws_iam_policy.by_filter.arn
}

resource "aws_iam_policy_attachment" "by_lookup" {
  name       = "by-lookup"
  users      = [for seat in local.seats : aws_iam_user.staff[seat.user].id]
  policy_arn = aws_iam_policy.by_lookup.arn
}

resource "aws_iam_policy_attachment" "by_parts" {
  name       = "by-parts"
  roles      = concat(aws_iam_role.shard[*].name, var.with_guest ? [aws_iam_role.guest[0].id] : [])
  policy_arn = aws_iam_policy.by_parts.arn
}
