variable "writable" {
  default = true
}

resource "aws_iam_role" "either" {
  name               = "either"
  assume_role_policy = local.trust

  dynamic "inline_policy" {
    for_each = var.writable ? [1] : []

    content {
      name   = "access"
      policy = local.write
    }
  }

  dynamic "inline_policy" {
    for_each = var.writable ? [] : [1]

    content {
      name   = "access"
      policy = local.read
    }
  }
}

resource "aws_iam_role" "numbered" {
  name               = "numbered"
  assume_role_policy = local.trust

  dynamic "inline_policy" {
    for_each = range(2)

    content {
      name   = "shard-${inline_policy.value}"
      policy = inline_policy.key == 0 ? local.write : local.read
    }
  }
}

resource "aws_iam_role" "from_object" {
  name               = "from-object"
  assume_role_policy = local.trust

  dynamic "inline_policy" {
    for_each = var.writable ? [{ name = "only", document = local.read }] : []

    content {
      name   = inline_policy.value.name
      policy = inline_policy.value["document"]
    }
  }
}

resource "aws_iam_role" "by_value" {
  name               = "by-value"
  assume_role_policy = local.trust

  dynamic "inline_policy" {
    for_each = { a = "first", b = "second" }

    content {
      name   = inline_policy.value
      policy = local.read
    }
  }
}
