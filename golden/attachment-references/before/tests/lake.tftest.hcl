run "grants" {
  command = plan

  assert {
    condition     = contains(aws_iam_policy_attachment.lake.roles, "etl")
    error_message = "The job cannot read the lake."
  }

  assert {
    condition     = aws_iam_policy_attachment.lake.name == "lake"
    error_message = "Wrong name."
  }
}
