"""Finds the files under a folder and searches their bytes. It needs no parser, so it can start before one is loaded."""
