# tfmigrate-iam: ignore
resource "aws_iam_policy_attachment" "sole_owner" {
  name       = "sole-owner"
  users      = ["ana"]
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}

resource "aws_iam_role" "partly" {
  name                = "partly"
  assume_role_policy  = local.trust
  managed_policy_arns = ["arn:aws:iam::aws:policy/ReadOnlyAccess"] # tfmigrate-iam: ignore

  inline_policy {
    name   = "read"
    policy = local.read
  }
}

resource "aws_ssm_parameter" "partly" {
  name  = "partly"
  type  = "String"
  value = aws_iam_role.partly.arn
}
