resource "aws_iam_policy_attachment" "audit" {
  name       = "audit"
  users      = ["ana"]
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}
