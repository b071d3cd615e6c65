"""Errors, the console, files and the base of parameters. Every other layer may import these."""
