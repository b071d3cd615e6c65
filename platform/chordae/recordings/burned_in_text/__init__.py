"""Tells a scan from the text and graphics that a scanner draws. Start at `sector.py`."""
