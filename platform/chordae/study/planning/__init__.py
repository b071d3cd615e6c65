"""Settings from the data: what `init` chooses for a cohort, a machine and a time."""
