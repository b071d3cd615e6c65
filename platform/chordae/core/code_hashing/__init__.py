"""Hashes of the code that a function can reach, for store keys and stages. Start at `dependencies.py`."""
