"""Masks against masks: overlap, surface distances, and their means by patient."""
