"""The command line. Each command parses its options, calls its function in `chordae`, and prints.

The function has the same arguments, so `**locals()` hands them all on.
"""
