"""Runs the rules over folders, checks the result and writes it."""
