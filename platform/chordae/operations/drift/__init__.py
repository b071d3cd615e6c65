"""Watching a model in use: its training reference, the scoring log, and drift."""
