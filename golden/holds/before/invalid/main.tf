resource "aws_iam_policy_attachment" "audit" {
  name  = "audit"
  users = ["ana"]
}
