"""Reads a plan and says what it does to permissions."""
