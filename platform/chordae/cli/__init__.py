"""The command line. Commands parse and print, and import what is heavy only when they run."""
