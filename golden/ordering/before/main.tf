resource "aws_iam_role" "runner" {
  name               = "runner"
  assume_role_policy = local.trust

  inline_policy {
    name   = "run"
    policy = local.read
  }
}

locals {
  runner_arn = aws_iam_role.runner.arn
}

resource "aws_ssm_parameter" "runner_direct" {
  name  = "runner_direct"
  type  = "String"
  value = aws_iam_role.runner.arn
}

resource "aws_ssm_parameter" "runner_local" {
  name  = "runner_local"
  type  = "String"
  value = local.runner_arn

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
