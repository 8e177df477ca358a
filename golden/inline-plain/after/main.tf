variable "app_path" {
  default = "/"
}

resource "aws_iam_role" "app" {
  name               = "app"
  assume_role_policy = local.trust
  path               = var.app_path

  tags = { team = "reports" }
}

# The report browser needs this.
resource "aws_iam_role_policy" "app_list_reports" {
  name   = "list-reports"
  role   = aws_iam_role.app.id
  policy = local.read
}

resource "aws_iam_role_policy" "app_write_reports" {
  # audited yearly
  name   = "WriteReports"
  role   = aws_iam_role.app.id
  policy = <<-JSON
      {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:PutObject", "Resource": "arn:aws:s3:::home/$${aws:username}"}]}
    JSON
}

resource "aws_iam_role_policies_exclusive" "app" {
  role_name = aws_iam_role.app.id
  policy_names = [
    aws_iam_role_policy.app_list_reports.name,
    aws_iam_role_policy.app_write_reports.name,
  ]
}

resource "aws_iam_role" "sealed" {
  name               = "sealed"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy_attachments_exclusive" "sealed" {
  role_name   = aws_iam_role.sealed.id
  policy_arns = []
}

resource "aws_iam_role_policies_exclusive" "sealed" {
  role_name    = aws_iam_role.sealed.id
  policy_names = []
}
