"""What can be wrong with a recording's masks. Each subject is one expectation."""

FILE, SHAPE, LABELS, EMPTINESS, SPACING = "file", "shape", "labels", "emptiness", "spacing"
Notes = set[tuple[str, str]]  # what the user should know and is no fault: a sentence's start, and one item
LEFT_OUT = "Taken as background"


class FaultError(Exception):
    """Its arguments are what it is about, and the cause."""
