"""The rules: a module in, edits or holds out. No I/O."""
