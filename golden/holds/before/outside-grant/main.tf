module "role" {
  source = "./role"
}

resource "aws_iam_role_policy_attachment" "more" {
  role       = module.role.name
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}
