variable "tracing" {
  default = true
}

variable "extra_arn" {
  default = ""
}

resource "aws_iam_policy" "uploads" {
  name   = "uploads"
  policy = local.read
}

resource "aws_iam_role" "task" {
  name               = "task"
  assume_role_policy = local.trust

  # What every task needs.
  managed_policy_arns = [
    "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore", # shell access
    # made here
    aws_iam_policy.uploads.arn,
    var.tracing ? "arn:aws:iam::aws:policy/AWSXRayDaemonWriteAccess" : "",
    var.extra_arn,
  ]
}

resource "aws_iam_role" "tiered" {
  name                = "tiered"
  assume_role_policy  = local.trust
  managed_policy_arns = var.tracing ? ["arn:aws:iam::aws:policy/ReadOnlyAccess", "arn:aws:iam::aws:policy/AWSXRayDaemonWriteAccess"] : ["arn:aws:iam::aws:policy/ReadOnlyAccess"]
}

resource "aws_iam_role" "unmanaged" {
  name                = "unmanaged"
  assume_role_policy  = local.trust
  managed_policy_arns = null # set elsewhere
}
