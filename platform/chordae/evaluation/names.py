"""Names that every table of results shares."""

MAIN = "main"
ALL = "all"
