"""The parameters in `params.yaml`."""
