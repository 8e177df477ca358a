"""Migrates AWS IAM constructs in Terraform code without changing anyone's permissions."""

__version__ = "0.3.2"
