"""Compares a model's new examinations with its training reference. Start at `running.py`."""
