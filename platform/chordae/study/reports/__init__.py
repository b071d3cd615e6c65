"""Assembles whole reports from the tasks' sections."""
