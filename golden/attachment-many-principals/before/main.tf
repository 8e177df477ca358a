resource "aws_iam_policy" "reports" {
  name   = "reports"
  policy = local.read
}

resource "aws_iam_role" "web" {
  name               = "web"
  assume_role_policy = local.trust
}

resource "aws_iam_role" "cron" {
  name_prefix        = "cron-"
  assume_role_policy = local.trust
}

resource "aws_iam_user" "dana" {
  name = "dana"
}

resource "aws_iam_group" "finance" {
  name = "finance"
}

resource "aws_iam_policy_attachment" "reports" {
  #checkov:skip=CKV_AWS_40:one user needs it
  name = "reports" # only Terraform sees this name
  roles = [
    # renders them
    aws_iam_role.web.id,
    aws_iam_role.cron.name, # writes them
    aws_iam_role.web.id,
    "",
  ]
  users      = ["${aws_iam_user.dana.name}"]
  groups     = [aws_iam_group.finance.name]
  policy_arn = aws_iam_policy.reports.arn
}
