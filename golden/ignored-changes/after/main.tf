resource "aws_iam_role" "seeded" {
  name               = "seeded"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy_attachment" "seeded_read_only_access" {
  role       = aws_iam_role.seeded.id
  policy_arn = "arn:aws:iam::aws:policy/ReadOnlyAccess"

  lifecycle {
    ignore_changes = [policy_arn]
  }
}

resource "aws_iam_role_policy" "seeded_seed" {
  name   = "seed"
  role   = aws_iam_role.seeded.id
  policy = local.read

  lifecycle {
    ignore_changes = [name, policy]
  }
}

resource "aws_iam_policy" "polite" {
  name   = "polite"
  policy = local.read
}

resource "aws_iam_role_policy_attachment" "polite" {
  role       = aws_iam_role.seeded.name
  policy_arn = aws_iam_policy.polite.arn
}

# Forgets the old resource without detaching the policy. Keep this block.
removed {
  from = aws_iam_policy_attachment.polite

  lifecycle {
    destroy = false
  }
}
