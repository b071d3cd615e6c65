"""A git and DVC workspace: where things lie in it, and how it is made and run."""
