"""Scores raw files with the model in this folder. Research software, not a medical device."""

import argparse
import sys
from functools import cache
from pathlib import Path

import pandas as pd

from chordae.core.environment import configure_process
from chordae.core.errors import BAD_INPUT_STATUS, InputError
from chordae.core.params import parse_section
from chordae.operations.export.runtime import load_export, predict
from chordae.tables.coding import Coding
from chordae.tables.writing import print_table

FOLDER = Path(__file__).resolve().parent
_load = cache(load_export)


def score(source: str | Path, out: str | Path | None = None, **values: object) -> pd.DataFrame:
    """One row for each examination of a manifest, a folder or one recording. `values` are covariates."""
    return predict(_load(FOLDER), Path(source), Path(out) if out else None, values)


def main() -> None:
    configure_process()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a manifest, a folder or one recording")
    parser.add_argument("values", nargs="*", metavar="COLUMN=VALUE", help="for every row, such as age=61")
    parser.add_argument("--out", type=Path, help="the table to write, or a folder for masks. Default: print")
    parser.add_argument("--explain", action="store_true", help="also write any attention, beside --out")
    repeated: dict = {"action": "append", "default": [], "metavar": "[COLUMN=]N"}
    parser.add_argument("--missing-code", **repeated, help="a number, such as -99, that means unknown")
    parser.add_argument("--true-value", **repeated, help="a real value that looks like such a code")
    given = parser.parse_intermixed_args()
    if not all("=" in each for each in given.values):
        parser.error("give one input, and then COLUMN=VALUE. To score several files, give a folder")

    values = dict(each.split("=", 1) for each in given.values)
    codes = {"missing_codes": given.missing_code, "true_values": given.true_value}
    try:
        model, coding = _load(FOLDER), parse_section(Coding, codes, "the options")
        predictions = predict(model, given.input, given.out, values, explain=given.explain, coding=coding)
    except (InputError, OSError) as error:
        parser.exit(BAD_INPUT_STATUS, f"error: {error}\n")
    except ModuleNotFoundError as error:
        advice = f"Install it at the version in {FOLDER / 'requirements-optional.txt'}."
        parser.exit(BAD_INPUT_STATUS, f"error: these files need the library {error.name}. {advice}\n")
    if not given.out:
        print_table(predictions, sys.stdout.buffer)


if __name__ == "__main__":
    main()
