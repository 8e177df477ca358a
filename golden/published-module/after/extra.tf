module "extra" {
  source = "./modules/extra"
}
