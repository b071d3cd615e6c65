"""From masks to what a clinic reads: beats, volumes and overlays."""
