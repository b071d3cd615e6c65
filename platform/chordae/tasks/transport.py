"""The optional `Transport` part of a task: what it adds to an external validation, and its recalibration."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from chordae.cohort.datasets import Relabelling
from chordae.cohort.flow import FlowStep
from chordae.evaluation.recalibration import FOLDS, PLATT
from chordae.evaluation.results import Estimates, Group
from chordae.report.blocks import Block
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tasks.report import Audit
from chordae.tasks.scores import Calibrators, Scores
from chordae.tasks.task import TaskPart
from chordae_store import key_of


@dataclass(frozen=True, kw_only=True)
class Site:
    name: str
    predictions: Predictions  # raw scores, for the targets that this site has the truth of
    covariates: list[str]
    labels: Collection[str] = ()  # those of the model that a column was found for
    by: Sequence[str] = ()
    flow: Sequence[FlowStep] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    excluded: pd.DataFrame = field(default_factory=pd.DataFrame)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # the method's, beside the predictions
    relabellings: Sequence[Relabelling] = ()
    variations: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    recordings: Sequence[str] = ()  # their hashes

    @property
    def identity(self) -> str:
        return key_of(recordings=sorted(self.recordings))


@dataclass(frozen=True)
class ExternalValidation:
    target: Site
    source: Site | None
    evaluation: Evaluation  # its splits are the target, and then the source
    recalibrated: bool  # for a third site, so that the source cannot judge the model's calibrators


@dataclass(frozen=True, kw_only=True)
class Additions(Audit):
    """To the report."""

    sentences: Sequence[str] = ()  # of the verdict
    blocks: Sequence[Block] = ()  # of the section that sets the source beside the target
    estimates: Mapping[Group, Estimates] = field(default_factory=dict)  # more rows of metrics.csv


class Transport(TaskPart):
    field = "transport"
    compared: ClassVar[Sequence[str]] = ()  # the metrics shown for both sites; by default the key ones
    caption: ClassVar[str] = "The frozen model at both sites."
    source_by_default: ClassVar[bool] = True  # whether the model's own test split is the source, unasked
    methods: ClassVar[Sequence[str]] = (PLATT,)  # of --register
    needs: ClassVar[str] = f"{FOLDS} patients with a label"  # to be recalibrated
    no_truth: ClassVar[str] = "no scored examination has a label."

    @classmethod
    def additions(cls, validation: ExternalValidation) -> Additions:
        return Additions()

    def recalibrate(self, method: str, site: Predictions, options: EvaluationOptions) -> Calibrators:
        """By one of its `methods`, starting from the raw scores. Empty where it cannot serve."""
        if method != PLATT or not self.can_refit(site.frame):
            return {}
        return Scores.of(self.target).fit(site.frame, site.targets, 1)

    def can_refit(self, rows: pd.DataFrame) -> bool:
        truth = Scores.of(self.target).truth_column
        return truth in rows and rows.dropna(subset=truth)["patient_id"].nunique() >= FOLDS
