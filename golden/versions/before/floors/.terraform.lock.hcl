provider "registry.terraform.io/hashicorp/aws" {
  version = "5.40.0"
}
