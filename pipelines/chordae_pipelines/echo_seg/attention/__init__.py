"""Attention over a window in space and time, with no copy of the window."""
