variable "optional_policy" {
  type    = string
  default = null
}

variable "optional_name" {
  type    = string
  default = null
}

resource "aws_iam_role" "optional" {
  name               = "optional"
  assume_role_policy = local.trust

  inline_policy {
    name   = "optional"
    policy = var.optional_policy
  }

  inline_policy {
    name   = var.optional_name
    policy = local.read
  }
}
