locals {
  tenants = {
    red  = { audited = true, policies = { read = local.read, write = local.write } }
    blue = { audited = false, policies = {} }
  }
  zones = [["read"], []]
}

resource "aws_iam_role" "tenant" {
  for_each = local.tenants

  name               = "tenant-${each.key}"
  assume_role_policy = local.trust

  dynamic "inline_policy" {
    for_each = each.value.audited ? [true] : []

    content {
      name   = "audit"
      policy = local.read
    }
  }

  dynamic "inline_policy" {
    for_each = each.value.policies

    content {
      name   = "${each.key}-${inline_policy.key}"
      policy = inline_policy.value
    }
  }
}

resource "aws_iam_role" "zone" {
  count = length(local.zones)

  name               = "zone-${count.index}"
  assume_role_policy = local.trust

  inline_policy {
    name   = "base-${count.index}"
    policy = local.read
  }

  dynamic "inline_policy" {
    for_each = local.zones[count.index]

    content {
      name   = inline_policy.value
      policy = local.read
    }
  }

  dynamic "inline_policy" {
    for_each = count.index == 0 ? [1] : []

    content {
      name   = "first"
      policy = local.write
    }
  }
}
