"""The registry as git and DVC carry it, under `registry/`. Any MLflow can be rebuilt from it."""
