"""The report on a segmentation."""
