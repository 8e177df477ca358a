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

resource "aws_iam_role_policy_attachment" "lake_etl" {
  role       = aws_iam_role.etl.name
  policy_arn = aws_iam_policy.lake.arn
}

resource "aws_iam_role_policy_attachment" "lake_bi" {
  role       = aws_iam_role.bi.name
  policy_arn = aws_iam_policy.lake.arn
}

# Forgets the old resource without detaching the policy. Keep this block.
removed {
  from = aws_iam_policy_attachment.lake

  lifecycle {
    destroy = false
  }
}

resource "aws_iam_role_policy_attachment" "catalog" {
  count = 1

  role       = aws_iam_role.etl.name
  policy_arn = aws_iam_policy.catalog.arn

  depends_on = [aws_iam_role_policy_attachment.lake_etl, aws_iam_role_policy_attachment.lake_bi]
}

# Forgets the old resource without detaching the policy. Keep this block.
removed {
  from = aws_iam_policy_attachment.catalog

  lifecycle {
    destroy = false
  }
}

moved {
  from = aws_iam_policy_attachment.warehouse
  to   = aws_iam_policy_attachment.lake
}

locals {
  lake_grant = "lake"
}

resource "aws_ssm_parameter" "lake_grant" {
  name  = "lake_grant"
  type  = "String"
  value = local.lake_grant

  depends_on = [aws_iam_role_policy_attachment.lake_etl, aws_iam_role_policy_attachment.lake_bi]
}

resource "aws_ssm_parameter" "lake_ready" {
  name  = "lake_ready"
  type  = "String"
  value = "yes"

  depends_on = [
    # the job reads the lake at once
    aws_iam_role_policy_attachment.lake_etl,
    aws_iam_role_policy_attachment.lake_bi,
    aws_iam_role_policy_attachment.catalog,
  ]
}

output "lake" {
  value = "lake: ${aws_iam_role_policy_attachment.lake_etl.policy_arn}"
}

output "lake_roles" {
  value = toset([
    aws_iam_role_policy_attachment.lake_etl.role,
    aws_iam_role_policy_attachment.lake_bi.role,
  ])
}

output "catalog_arn" {
  value = one(aws_iam_role_policy_attachment.catalog[*].policy_arn)
}

output "catalog_id" {
  value = try([for index in range(1) : "catalog"][0], null)
}

output "catalog_count" {
  value = length(aws_iam_role_policy_attachment.catalog)
}
