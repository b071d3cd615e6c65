"""The Optuna search and the grid, on Ray Tune."""
