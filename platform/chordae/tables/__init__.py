"""Reads and writes the tables that people bring. `formats.py` says how to add a format."""
