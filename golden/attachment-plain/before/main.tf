resource "aws_iam_role" "node" {
  name               = "node"
  assume_role_policy = local.trust
}

# Lets operators open a shell.
resource "aws_iam_policy_attachment" "shell" {
  name       = "shell"
  roles      = [aws_iam_role.node.name]
  policy_arn = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore" # managed by AWS
}
