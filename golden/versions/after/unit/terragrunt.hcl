terraform_version_constraint = "~> 1.5.0"

terraform {
source = "../unit-source"
}
