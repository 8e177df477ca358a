# Serial, because two processes could be handed files of the same module.
- id: tfmigrate-iam-check
  name: tfmigrate-iam (check)
  description: Fails on aws_iam_policy_attachment, inline_policy and managed_policy_arns. Changes nothing.
  entry: tfmigrate-iam rewrite --check
  language: python
  files: \.(tf|tofu)(\.json)?$
  require_serial: true

- id: tfmigrate-iam
  name: tfmigrate-iam
  description: Migrates aws_iam_policy_attachment, inline_policy and managed_policy_arns.
  entry: tfmigrate-iam rewrite
  language: python
  files: \.(tf|tofu)(\.json)?$
  require_serial: true
