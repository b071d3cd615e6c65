"""One folder for each kind of label, and what the rest of chordae may ask of it. Start at `task.py`."""
