variable "extra_users" {
    type = "list"
    default = []
}

resource "aws_iam_role_policy_attachment" "audit" {
    count    = var.enabled ? 1 : 0
    provider = "aws.prod"

    role       = aws_iam_role.app.name
    policy_arn = aws_iam_policy.audit.arn
}

resource "aws_iam_user_policy_attachment" "audit" {
    for_each = toset(var.enabled ? compact(coalesce(var.extra_users, [])) : [])
    provider = "aws.prod"

    user       = each.value
    policy_arn = aws_iam_policy.audit.arn
}

# Forgets the old resource without detaching the policy. Keep this block.
removed {
    from = aws_iam_policy_attachment.audit

    lifecycle {
        destroy = false
    }
}

resource "null_resource" "after" {
    depends_on = [aws_iam_role_policy_attachment.audit, aws_iam_user_policy_attachment.audit]
}
