resource "aws_iam_policy_attachment" "audit" {
  users = ["bo"]
}
