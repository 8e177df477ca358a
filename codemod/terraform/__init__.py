"""Modules, calls, references, versions and what a plan knows. Knows no IAM."""
