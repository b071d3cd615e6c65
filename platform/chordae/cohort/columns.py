"""The columns of a manifest that have a meaning of their own."""

MANIFEST_COLUMNS = ("patient_id", "path", "exam_id", "view", "split", "acquired_at", "synthetic")
# Those that stages add beside a user's labels and covariates.
DERIVED_COLUMNS = ("fold", "variant", "split_is_stated", "crosses_split")
