variable "debug" {
  default = true
}

variable "extra_policies" {
  type    = map(string)
  default = { logs = "logs:PutLogEvents" }
}

variable "worker_enabled" {
  default = true
}

variable "worker" {
  type    = object({ policies = list(object({ name = string, action = optional(string) })) })
  default = { policies = [{ name = "jobs", action = "sqs:ReceiveMessage" }, { name = "later" }] }
}

resource "aws_iam_role" "switched" {
  name               = "switched"
  assume_role_policy = local.trust

  dynamic "inline_policy" {
    for_each = var.debug ? [1] : []

    content {
      name   = "debug"
      policy = local.read
    }
  }
}

resource "aws_iam_role" "mapped" {
  name               = "mapped"
  assume_role_policy = local.trust

  dynamic "inline_policy" {
    for_each = var.extra_policies

    content {
      name = inline_policy.key
      policy = jsonencode({
        Version   = "2012-10-17"
        Statement = [for each in [1] : { Effect = "Allow", Action = inline_policy.value, Resource = "*" }]
      })
    }
  }
}

resource "aws_iam_role" "worker" {
  count = var.worker_enabled ? 1 : 0

  name               = "worker"
  assume_role_policy = local.trust

  dynamic "inline_policy" {
    for_each = var.worker.policies
    iterator = entry

    content {
      name = entry.value.name
      policy = entry.value.action == null ? null : jsonencode({
        Version   = "2012-10-17"
        Statement = [for entry in [entry.value] : { Effect = "Allow", Action = entry.action, Resource = "*" }]
      })
    }
  }
}

resource "aws_iam_role" "indexed" {
  name               = "indexed"
  assume_role_policy = local.trust

  dynamic "inline_policy" {
    for_each = [local.read, local.write]

    content {
      name   = "part-${inline_policy.key}"
      policy = inline_policy.value
    }
  }
}
