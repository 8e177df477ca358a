variable "any_role" {
  default = "api"
}

locals {
  api_role = aws_iam_role.api.name
}

resource "aws_iam_role" "api" {
  name                = "api"
  assume_role_policy  = local.trust
  managed_policy_arns = ["arn:aws:iam::aws:policy/ReadOnlyAccess", "arn:aws:iam::aws:policy/SecurityAudit"]

  inline_policy {
    name   = "own"
    policy = local.read
  }
}

resource "aws_ssm_parameter" "api" {
  name  = "api"
  type  = "String"
  value = aws_iam_role.api.arn
}

resource "aws_iam_role_policy" "api_through_local" {
  name = "through-local"
  role = local.api_role
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "ssm:GetParameter", Resource = aws_ssm_parameter.api.arn }]
  })
}

resource "aws_iam_role_policy" "api_by_name" {
  for_each = toset(["one", "two"])

  name   = each.key
  role   = "api"
  policy = local.read

  depends_on = [aws_iam_role.api]
}

resource "aws_iam_role_policy_attachment" "api_perhaps" {
  role       = var.any_role
  policy_arn = "arn:aws:iam::aws:policy/AWSXRayDaemonWriteAccess"

  depends_on = [aws_iam_role.api, aws_iam_role.bystander]
}

resource "aws_iam_role_policy_attachment" "api_audit" {
  role       = aws_iam_role.api.name
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}

resource "aws_iam_role" "bystander" {
  name                = "bystander"
  assume_role_policy  = local.trust
  managed_policy_arns = ["arn:aws:iam::aws:policy/ReadOnlyAccess"]
}
