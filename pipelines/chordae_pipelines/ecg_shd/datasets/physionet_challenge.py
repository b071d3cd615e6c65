"""The layout of the PhysioNet Challenge sets, such as Chapman's: WFDB headers with age, sex and diagnoses."""

import re
from pathlib import Path

import pandas as pd

from chordae.cohort.folders import list_files
from chordae.core.errors import InputError, first_few
from chordae.recordings.ecg.reading import read_stated
from chordae.tables.reading import read_table
from chordae.tables.table import Table
from chordae_pipelines.ecg_shd.datasets import SHARED_FINDINGS

_ACRONYMS = "ConditionNames_SNOMED-CT.csv"
# The Challenge scores these two codes as one diagnosis, and its sets differ in which they use.
_SAME_DIAGNOSIS = {"713427006": "59118001"}


def read(folder: Path) -> Table:
    """One row a record, which stands for its patient too, and a column for each code, acronym and name."""
    headers = [path for path in list_files(folder) if path.suffix == ".hea"]
    if not headers:
        raise InputError(f"{folder}: there is no WFDB header (.hea) in this folder or below it.")
    names = pd.Series([path.stem for path in headers], range(1, len(headers) + 1))
    if names.duplicated().any():
        raise InputError(f"{folder}: there are two records called {first_few(names[names.duplicated()])}.")
    stated = pd.DataFrame([read_stated(folder / path) for path in headers], names.index)
    stated = stated.reindex(columns=["age", "sex", "dx"]).astype("str")
    age = pd.to_numeric(stated["age"], errors="coerce")
    columns = {
        "patient_id": names,
        "exam_id": names,
        "path": list(map(str, headers)),
        "age": age.where(age.between(0, 125)),
        "sex": stated["sex"],
    }
    return Table(folder, pd.DataFrame(columns | _diagnoses(stated["dx"], folder)).astype("str"))


def _diagnoses(listed: pd.Series, folder: Path) -> dict[str, pd.Series]:
    """A record with no diagnosis at all is unknown for each, and not healthy."""
    codes = [
        {*found, *(_SAME_DIAGNOSIS.get(code, code) for code in found)}
        for found in map(_codes, listed.fillna(""))
    ]
    names = {code: code for code in sorted(set().union(*codes))}
    if (folder / _ACRONYMS).is_file():
        acronyms = read_table(folder / _ACRONYMS, required=("Acronym Name", "Snomed_CT"))
        names |= dict(acronyms.frame[["Acronym Name", "Snomed_CT"]].dropna().to_numpy())
    names |= {name: code for name, (code, _) in SHARED_FINDINGS.items()}
    return {
        name: pd.Series([str(int(code in found)) if found else None for found in codes], listed.index)
        for name, code in names.items()
    }


def _codes(listed: str) -> list[str]:
    return re.findall(r"\d+", listed)
