"""A study's report."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from chordae.evaluation.operating import OperatingPoint
from chordae.report.blocks import Section
from chordae.report.flow import FlowStep


@dataclass(frozen=True, kw_only=True)
class StudyRecord:
    name: str
    pipeline: str
    synthetic: bool
    predictions: pd.DataFrame  # raw scores; development rows are out-of-fold
    covariates: list[str]
    by: list[str]
    acquisition: pd.DataFrame  # indexed by exam_id
    operating: dict[str, OperatingPoint]  # of the variant `main`, by label
    selected_on_development: bool
    flow: list[FlowStep]
    contrasts: list[tuple[str, str]]
    bootstrap: int
    seed: int
    provenance: dict[str, str]
    methods: dict[str, str]
    sections: list[Section] = field(default_factory=list)


def write_study_report(record: StudyRecord, out: Path) -> dict[str, float]:
    raise NotImplementedError
