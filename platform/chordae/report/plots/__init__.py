"""Grids of panels, written straight to SVG. Matplotlib takes longer over them than the whole bootstrap."""
