resource "aws_iam_role" "runner" {
  name               = "runner"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy" "runner_run" {
  name   = "run"
  role   = aws_iam_role.runner.id
  policy = local.read
}

resource "aws_iam_role_policies_exclusive" "runner" {
  role_name    = aws_iam_role.runner.id
  policy_names = [aws_iam_role_policy.runner_run.name]
}

locals {
  runner_arn = aws_iam_role.runner.arn
}

resource "aws_ssm_parameter" "runner_direct" {
  name  = "runner_direct"
  type  = "String"
  value = aws_iam_role.runner.arn

  depends_on = [aws_iam_role_policy.runner_run]
}

resource "aws_ssm_parameter" "runner_local" {
  name  = "runner_local"
  type  = "String"
  value = local.runner_arn

  depends_on = [aws_iam_role_policy.runner_run]

  lifecycle {
    ignore_changes = [tags]
  }
}

module "wrapped" {
  source = "./wrapped"

  peer = local.runner_arn
}

resource "aws_ssm_parameter" "wrapped_output" {
  name  = "wrapped_output"
  type  = "String"
  value = module.wrapped.arn
}
