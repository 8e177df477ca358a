"""Text to a lossless tree and back, and edits to that text. Knows no Terraform."""
