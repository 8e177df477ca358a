variable "queues_enabled" {
  default = true
}

locals {
  queue_readers = ["queue-a", "queue-b"]
}

resource "aws_iam_role" "queue" {
  for_each = toset(local.queue_readers)

  name               = each.key
  assume_role_policy = local.trust
}

resource "aws_iam_policy" "queue" {
  count = 2

  name   = "queue-${count.index}"
  policy = local.read
}

resource "aws_iam_policy" "topic" {
  for_each = toset(["in", "out"])

  name   = "topic-${each.key}"
  policy = local.read
}

resource "aws_iam_policy" "toggled" {
  name   = "toggled"
  policy = local.read
}

resource "aws_iam_policy_attachment" "queue" {
  count = 2

  name       = "queue"
  roles      = [for role in aws_iam_role.queue : role.name]
  policy_arn = aws_iam_policy.queue[count.index].arn
}

resource "aws_iam_policy_attachment" "topic" {
  for_each = aws_iam_policy.topic

  name       = "topic"
  roles      = [aws_iam_role.queue["queue-a"].name, each.key == "in" ? aws_iam_role.queue["queue-b"].name : ""]
  policy_arn = each.value.arn
}

resource "aws_iam_policy_attachment" "toggled" {
  count = var.queues_enabled ? 1 : 0

  name       = "toggled"
  roles      = local.queue_readers
  policy_arn = aws_iam_policy.toggled.arn

  depends_on = [aws_iam_role.queue]
}
