provider "aws" {}

variable "env" {

}

module "role" {
  source = "./role"

  env = var.env
}

resource "aws_iam_role_policy" "more" {
  name   = "more"
  role   = "${var.env}-worker"
  policy = local.read
}
