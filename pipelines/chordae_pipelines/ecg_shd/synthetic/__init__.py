"""A synthetic cohort in the layout of MIMIC-IV."""
