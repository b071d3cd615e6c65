"""The whole model: from raw files to calibrated risks."""
