"""A study: its workspace, its parameters and its DVC stages."""
