# nobody yet
# Forgets the old resource without detaching the policy. Keep this block.
removed {
  from = aws_iam_policy_attachment.unused

  lifecycle {
    destroy = false
  }
}
