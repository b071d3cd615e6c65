"""One training loop, with two launchers."""
