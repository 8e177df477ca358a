resource "aws_iam_role" "etl" {
  name               = "etl"
  assume_role_policy = local.trust
}

resource "aws_iam_role" "bi" {
  name               = "bi"
  assume_role_policy = local.trust
}

resource "aws_iam_policy" "lake" {
  name   = "lake"
  policy = local.read
}

resource "aws_iam_policy" "catalog" {
  name   = "catalog"
  policy = local.read
}

resource "aws_iam_policy_attachment" "lake" {
  name       = "lake"
  roles      = [aws_iam_role.etl.name, aws_iam_role.bi.name]
  policy_arn = aws_iam_policy.lake.arn
}

resource "aws_iam_policy_attachment" "catalog" {
  count = 1

  name       = "catalog"
  roles      = [aws_iam_role.etl.name]
  policy_arn = aws_iam_policy.catalog.arn

  depends_on = [aws_iam_policy_attachment.lake]
}

moved {
  from = aws_iam_policy_attachment.warehouse
  to   = aws_iam_policy_attachment.lake
}

locals {
  lake_grant = aws_iam_policy_attachment.lake.id
}

resource "aws_ssm_parameter" "lake_grant" {
  name  = "lake_grant"
  type  = "String"
  value = local.lake_grant
}

resource "aws_ssm_parameter" "lake_ready" {
  name  = "lake_ready"
  type  = "String"
  value = "yes"

  depends_on = [
    # the job reads the lake at once
    aws_iam_policy_attachment.lake,
    aws_iam_policy_attachment.catalog[0],
  ]
}

output "lake" {
  value = "${aws_iam_policy_attachment.lake.name}: ${aws_iam_policy_attachment.lake.policy_arn}"
}

output "lake_roles" {
  value = aws_iam_policy_attachment.lake.roles
}

output "catalog_arn" {
  value = one(aws_iam_policy_attachment.catalog[*].policy_arn)
}

output "catalog_id" {
  value = try(aws_iam_policy_attachment.catalog[0].id, null)
}

output "catalog_count" {
  value = length(aws_iam_policy_attachment.catalog)
}
