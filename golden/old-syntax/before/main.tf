variable "extra_users" {
    type = "list"
    default = []
}

resource "aws_iam_policy_attachment" "audit" {
    provider = "aws.prod"
    count = "${var.enabled ? 1 : 0}"
    name = "audit"
    roles = [ "${aws_iam_role.app.name}" ]
    users = ["${var.extra_users}"]
    policy_arn = "${aws_iam_policy.audit.arn}"
}

resource "null_resource" "after" {
    depends_on = ["aws_iam_policy_attachment.audit"]
}
