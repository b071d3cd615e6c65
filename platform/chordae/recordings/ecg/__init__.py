"""Readers of 12-lead ECGs."""
