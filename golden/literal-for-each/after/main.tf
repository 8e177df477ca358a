locals {
  stage_roles = {
    build = local.read
    ship  = local.write # may publish
  }
}

# One for each stage.
resource "aws_iam_role" "stage" {
  for_each = local.stage_roles

  name               = "stage-${each.key}"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy_attachment" "stage_read_only_access" {
  for_each = local.stage_roles

  role       = aws_iam_role.stage[each.key].id
  policy_arn = "arn:aws:iam::aws:policy/ReadOnlyAccess"
}

resource "aws_iam_role_policy_attachments_exclusive" "stage" {
  for_each = local.stage_roles

  role_name   = aws_iam_role.stage[each.key].id
  policy_arns = [aws_iam_role_policy_attachment.stage_read_only_access[each.key].policy_arn]
}

resource "aws_iam_role_policy" "stage" {
  for_each = local.stage_roles

  name   = "stage"
  role   = aws_iam_role.stage[each.key].id
  policy = each.value
}

resource "aws_iam_role_policies_exclusive" "stage" {
  for_each = local.stage_roles

  role_name    = aws_iam_role.stage[each.key].id
  policy_names = [aws_iam_role_policy.stage[each.key].name]
}

resource "aws_iam_role" "pair" {
  count = 2

  name               = "pair-${count.index}"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy" "pair" {
  count = length(aws_iam_role.pair)

  name   = "pair"
  role   = aws_iam_role.pair[count.index].id
  policy = local.read
}

resource "aws_iam_role_policies_exclusive" "pair" {
  count = length(aws_iam_role.pair)

  role_name    = aws_iam_role.pair[count.index].id
  policy_names = [aws_iam_role_policy.pair[count.index].name]
}
