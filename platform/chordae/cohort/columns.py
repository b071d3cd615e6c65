"""The columns of a manifest that have a meaning of their own."""

MANIFEST_COLUMNS = ("patient_id", "path", "exam_id", "view", "split", "acquired_at", "synthetic")
