"""CAMUS (Leclerc et al., IEEE TMI 2019), with the ejection fraction as classes and as a number."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.cohort.camus import PHASES, View, dataset_of, views_in
from chordae.cohort.datasets import Dataset
from chordae.core.errors import InputError
from chordae.tables.reading import read_table

FRACTIONS = "ef_from_masks.csv"
# Per cent. Each class runs from its bound up to the next, as in the ESC's classes of heart failure.
_CLASSES = {"reduced": 0, "mild": 40, "normal": 50}


def read(folder: Path) -> Dataset:
    """One row a sequence or, in a copy that has none, a row for each of the ED and ES frames."""
    return _read(folder, _sequence_or_frames)


def read_phases(folder: Path) -> Dataset:
    """The ED and ES frames as views of their own, such as `2CH ED`, so that a model can tell them apart."""
    return _read(folder, lambda view: [(view.expected(phase), f"{view.name} {phase}") for phase in PHASES])


def _sequence_or_frames(view: View) -> list[tuple[Path, str]]:
    return [(path, view.name) for path in ([view.sequence] if view.sequence else map(view.expected, PHASES))]


def _read(folder: Path, recordings: Callable[[View], list[tuple[Path, str]]]) -> Dataset:
    listed, rows = _listed_fractions(folder), []
    for view in views_in(folder):
        fraction = listed[view.patient_id] if view.patient_id in listed else _stated_fraction(view)
        function = max(
            (name for name, bound in _CLASSES.items() if fraction >= bound), key=_CLASSES.__getitem__
        )
        rows += [
            (view.patient_id, path.relative_to(folder).as_posix(), name, view.split, function, fraction)
            for path, name in recordings(view)
        ]
    return dataset_of(
        pd.DataFrame(rows, columns=["patient_id", "path", "view", "split", "function", "ef"]), folder, {}
    )


def _listed_fractions(folder: Path) -> dict[str, float]:
    if not (folder / FRACTIONS).is_file():
        return {}
    table = read_table(folder / FRACTIONS, required=("patient_id", "ef"))
    fractions = table.numbers("ef")
    table.refuse(~fractions.between(1, 100), "ef", "not an ejection fraction in per cent")
    table.refuse(table.text("patient_id").duplicated(keep=False), "patient_id", "listed twice")
    return dict(zip(table.text("patient_id"), fractions, strict=True))


def _stated_fraction(view: View) -> float:
    info = replace(view, name="4CH").info()
    stated = info.get("EF") or info.get("LVef", "")
    if not re.fullmatch(r"\d+\.?\d*", stated):
        raise InputError(f"{view.folder}: neither Info_4CH.cfg nor {FRACTIONS} gives the ejection fraction.")
    return float(stated)
