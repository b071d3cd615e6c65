"""Decides whether a challenger may replace the champion. `checks.py` has the statistics."""
