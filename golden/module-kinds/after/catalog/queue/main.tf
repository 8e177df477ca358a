provider "aws" {}

variable "arns" {
  type     = list(string)
  nullable = false
}

resource "aws_iam_role" "queue" {
  name               = "queue"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy_attachment" "queue" {
  for_each = toset(compact(var.arns))

  role       = aws_iam_role.queue.id
  policy_arn = each.value
}

resource "aws_iam_role_policy_attachments_exclusive" "queue" {
  role_name   = aws_iam_role.queue.id
  policy_arns = [for grant in aws_iam_role_policy_attachment.queue : grant.policy_arn]
}
