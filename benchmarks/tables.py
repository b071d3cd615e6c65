"""Times the table reader on each format, beside pandas, which checks nothing. Times are CPU seconds."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from chordae.tables.reading import read_table
from chordae.tables.writing import write_table

FORMATS = {
    "csv": (200_000, partial(pd.read_csv, dtype=str)),
    "parquet": (200_000, pd.read_parquet),
    "xlsx": (10_000, partial(pd.read_excel, dtype=str)),
}


def predictions(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    columns = {
        "patient_id": [f"P{row:07}" for row in range(rows)],
        "y_tb": rng.integers(0, 2, rows),
        "p_tb": rng.random(rows),
        "age": rng.integers(18, 90, rows),
        "sex": rng.choice(["F", "M"], rows),
        "site": rng.choice(["North", "South", "East"], rows),
    }
    return pd.DataFrame(columns)


def seconds(read: Callable[[Path], object], path: Path) -> float:
    """The best of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        read(path)
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (rows, baseline) in FORMATS.items():
            write_table(predictions(rows), path := Path(folder, f"table.{suffix}"))
            own, plain = seconds(read_table, path), seconds(baseline, path)
            print(f"{suffix:8} {rows:>8,} rows  chordae {own:.3f} s  pandas {plain:.3f} s")
