"""Public data sets, as manifests with masks."""
