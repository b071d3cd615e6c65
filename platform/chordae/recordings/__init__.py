"""Reads videos, stills and ECGs, exactly or not at all. `formats.py` says how to add a format."""
