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
}

resource "aws_iam_role_policy" "tenant_audit" {
  for_each = { for role_key, role in local.tenants : role_key => role if role.audited }

  name   = "audit"
  role   = aws_iam_role.tenant[each.key].id
  policy = local.read
}

resource "aws_iam_role_policy" "tenant" {
  for_each = merge([
    for role_key, role in local.tenants : {
      for key, policy in role.policies : "${role_key}/${key}" => {
        name   = "${role_key}-${key}"
        role   = aws_iam_role.tenant[role_key].id
        policy = policy
      }
    }
  ]...)

  name   = each.value.name
  role   = each.value.role
  policy = each.value.policy
}

resource "aws_iam_role_policies_exclusive" "tenant" {
  for_each = {
    for role_key, role in local.tenants : role_key => role
    if role.audited || length(role.policies) > 0
  }

  role_name = aws_iam_role.tenant[each.key].id
  policy_names = concat(
    [for grant in aws_iam_role_policy.tenant_audit : grant.name if grant.role == aws_iam_role.tenant[each.key].id],
    [for grant in aws_iam_role_policy.tenant : grant.name if grant.role == aws_iam_role.tenant[each.key].id],
  )
}

resource "aws_iam_role" "zone" {
  count = length(local.zones)

  name               = "zone-${count.index}"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy" "zone_base" {
  count = length(local.zones)

  name   = "base-${count.index}"
  role   = aws_iam_role.zone[count.index].id
  policy = local.read
}

resource "aws_iam_role_policy" "zone_zones" {
  for_each = merge([
    for index in range(length(local.zones)) : {
      for policy in toset(local.zones[index]) : "${index}/${policy}" => {
        name = policy
        role = aws_iam_role.zone[index].id
      }
    }
  ]...)

  name   = each.value.name
  role   = each.value.role
  policy = local.read
}

resource "aws_iam_role_policy" "zone_first" {
  for_each = { for index in range(length(local.zones)) : index => index if index == 0 }

  name   = "first"
  role   = aws_iam_role.zone[each.value].id
  policy = local.write
}

resource "aws_iam_role_policies_exclusive" "zone" {
  count = length(local.zones)

  role_name = aws_iam_role.zone[count.index].id
  policy_names = concat(
    [aws_iam_role_policy.zone_base[count.index].name],
    [for grant in aws_iam_role_policy.zone_zones : grant.name if grant.role == aws_iam_role.zone[count.index].id],
    [for grant in aws_iam_role_policy.zone_first : grant.name if grant.role == aws_iam_role.zone[count.index].id],
  )
}
