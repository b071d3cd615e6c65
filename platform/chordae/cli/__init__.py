"""The command line. Each command calls its function in `chordae`, which declares its options, and prints."""
