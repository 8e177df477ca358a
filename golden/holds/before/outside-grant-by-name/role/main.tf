variable "env" {

}

resource "aws_iam_role" "worker" {
  name               = "${var.env}-worker"
  assume_role_policy = local.trust

  inline_policy {
    name   = "read"
    policy = local.read
  }
}
