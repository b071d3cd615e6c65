"""Phantoms whose masks and volumes are known."""
