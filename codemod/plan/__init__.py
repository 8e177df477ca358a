"""The `plan` and `imports` commands, which read from a plan the `import`, `moved` and `removed` blocks it lacks."""
