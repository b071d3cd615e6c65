"""How often the 95% intervals of grades and classes hold the population's figure.

python benchmarks/grade_intervals.py [COHORTS]
"""

import sys
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from tasks.grades.simulation import Population, coverage

SETTINGS = {
    "20": (Population(), 20),
    "60": (Population(), 60),
    "300": (Population(), 300),
    "13 x 6": (Population(rows=6), 13),
    "63 x 6": (Population(rows=6), 63),
    "63 x 6, weak": (Population(0.3, rows=6), 63),
    "60, strong": (Population(0.9), 60),
    "100, rare": (Population(shares=(0.7, 0.18, 0.09, 0.03)), 100),
}

if __name__ == "__main__":
    cohorts = int(sys.argv[1]) if sys.argv[1:] else 1000
    found = {name: coverage(*setting, cohorts) for name, setting in SETTINGS.items()}
    print((100 * pd.DataFrame(found)).round(1).to_string())
