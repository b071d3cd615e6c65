"""The Python interface, which `chordae` exports. Its functions import what is heavy only when they run."""
