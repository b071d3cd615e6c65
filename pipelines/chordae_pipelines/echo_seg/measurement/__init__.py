"""From masks to clinical measurements: beats, volumes and overlays."""
