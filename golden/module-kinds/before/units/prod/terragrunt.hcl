terraform {
source = "${get_repo_root()}/catalog//queue"
}

generate "extra" {
path = "extra.tf"
contents = <<EOF
resource "aws_iam_role" "extra" {
  managed_policy_arns = []
}
EOF
}
