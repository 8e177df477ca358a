variable "app_path" {
  default = "/"
}

resource "aws_iam_role" "app" {
  name               = "app"
  assume_role_policy = local.trust
  path               = var.app_path

  # The report browser needs this.
  inline_policy {
    name   = "list-reports"
    policy = local.read
  }

  inline_policy {
    # audited yearly
    name   = "WriteReports"
    policy = <<-JSON
      {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:PutObject", "Resource": "arn:aws:s3:::home/$${aws:username}"}]}
    JSON
  }

  tags = { team = "reports" }
}

resource "aws_iam_role" "sealed" {
  name                = "sealed"
  assume_role_policy  = local.trust
  managed_policy_arns = []

  inline_policy {}
}
