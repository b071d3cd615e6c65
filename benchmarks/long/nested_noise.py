"""With pure noise and a wide search, a nested cross-validation's AUROC must average 0.5."""

import sys
from pathlib import Path

import numpy as np

from chordae.core.console import say

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.nested import aurocs_of_noise

COHORTS, SETTINGS = 40, {"patients": 60, "folds": 4, "trials": 16, "epochs": 3}

if __name__ == "__main__":
    areas = np.array([aurocs_of_noise(seed, **SETTINGS) for seed in range(COHORTS)])
    say(f"{COHORTS} cohorts of noise, with {SETTINGS}:")
    for name, values in zip(("Cross-validated AUROC", "The search's own AUROC"), areas.T, strict=True):
        say(f"  {name:<24} {values.mean():.3f}, standard error {values.std(ddof=1) / COHORTS**0.5:.3f}")
