variable "arns" {

}

resource "aws_iam_role" "loop" {
  name                = "loop"
  assume_role_policy  = local.trust
  managed_policy_arns = var.arns
}

resource "aws_ssm_parameter" "loop" {
  name  = "loop"
  type  = "String"
  value = aws_iam_role.loop.arn
}

resource "aws_iam_role_policy_attachment" "late" {
  role       = aws_iam_role.loop.name
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"

  depends_on = [aws_ssm_parameter.loop]
}
