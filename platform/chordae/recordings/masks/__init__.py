"""Masks: label maps, polygon files, and segmentations that name their structures."""
