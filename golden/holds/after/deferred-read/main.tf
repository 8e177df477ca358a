provider "aws" {}

module "iam" {
  source = "./iam"
}

module "cluster" {
  source = "example/cluster/aws"

  depends_on = [module.iam]
}
