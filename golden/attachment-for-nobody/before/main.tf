resource "aws_iam_policy_attachment" "unused" {
  name       = "unused"
  groups     = [] # nobody yet
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}
