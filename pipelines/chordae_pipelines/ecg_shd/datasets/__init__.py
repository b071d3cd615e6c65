"""Adapters for public ECG data sets."""
