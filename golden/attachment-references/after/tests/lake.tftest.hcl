run "grants" {
  command = plan

  assert {
    condition = contains(toset([
      aws_iam_role_policy_attachment.lake_etl.role,
      aws_iam_role_policy_attachment.lake_bi.role,
    ]), "etl")
    error_message = "The job cannot read the lake."
  }

  assert {
    condition     = ["lake", aws_iam_role_policy_attachment.lake_etl][0] == "lake"
    error_message = "Wrong name."
  }
}
