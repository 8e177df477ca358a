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

resource "aws_iam_role_policy_attachment" "queue" {
  for_each = merge([
    for index in range(2) : {
      for key, role in aws_iam_role.queue : "${index}/${key}" => {
        role       = role.name
        policy_arn = aws_iam_policy.queue[index].arn
      }
    }
  ]...)

  role       = each.value.role
  policy_arn = each.value.policy_arn
}

# Forgets the old resource without detaching the policy. Keep this block.
removed {
  from = aws_iam_policy_attachment.queue

  lifecycle {
    destroy = false
  }
}

resource "aws_iam_role_policy_attachment" "topic_queue_a" {
  for_each = aws_iam_policy.topic

  role       = aws_iam_role.queue["queue-a"].name
  policy_arn = each.value.arn
}

resource "aws_iam_role_policy_attachment" "topic_queue_b" {
  for_each = {
    for item_key, item in aws_iam_policy.topic : item_key => item
    if item_key == "in"
  }

  role       = aws_iam_role.queue["queue-b"].name
  policy_arn = each.value.arn
}

# Forgets the old resource without detaching the policy. Keep this block.
removed {
  from = aws_iam_policy_attachment.topic

  lifecycle {
    destroy = false
  }
}

resource "aws_iam_role_policy_attachment" "toggled" {
  for_each = toset(var.queues_enabled ? local.queue_readers : [])

  role       = each.value
  policy_arn = aws_iam_policy.toggled.arn

  depends_on = [aws_iam_role.queue]
}

# Forgets the old resource without detaching the policy. Keep this block.
removed {
  from = aws_iam_policy_attachment.toggled

  lifecycle {
    destroy = false
  }
}
