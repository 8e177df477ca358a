resource "aws_iam_role" "app" {
  name                = "app"
  assume_role_policy  = local.trust
  managed_policy_arns = ["arn:aws:iam::aws:policy/ReadOnlyAccess"]
}

output "name" {
  value = aws_iam_role.app.name
}
