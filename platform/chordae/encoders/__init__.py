"""Frozen pretrained encoders behind one interface."""
