"""Evaluates a predictions table: every variant, split, label and subgroup, in one pass over the resamples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.folds import Folds
from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.rare_values import levels_among
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.evaluation.results import Group, Result, Results
from chordae.evaluation.sample import Sample
from chordae.evaluation.subgroups import SMALLEST_GROUP, subgroup_levels, subgroup_rows
from chordae.tasks.calibration import fit_calibrators, keeping_thresholds
from chordae.tasks.estimation import Groups, estimated
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.folds import FOLD, has_folds
from chordae.tasks.metrics import Metrics
from chordae.tasks.predictions import HELD_OUT, Predictions
from chordae.tasks.scores import Calibrators
from chordae.tasks.task import Target

TOO_SMALL = f"fewer than {SMALLEST_GROUP} patients"
NO_LABEL = "no labelled examination"
ONE_PATIENT = "one patient, whose own label and score they would show"


@dataclass(frozen=True)
class EvaluatedModel:
    """One variant of a predictions table, on one split."""

    predictions: Predictions
    options: EvaluationOptions
    variant: str
    split: str = ALL
    name: str = ""  # as a comparison's report calls it
    source: str = ""  # as its error messages call it

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A table with no splits is taken whole, so that it can be joined with a split of another."""
        return self.predictions.rows(self.variant, ALL if self.predictions.splits == [ALL] else self.split)

    @cached_property
    def is_cross_validated(self) -> bool:
        """Then each row has its own fold's calls, risks and intervals, and no other fit applies to it."""
        is_held_out = self.split in HELD_OUT or self.predictions.splits == [ALL]
        return is_held_out and has_folds(self.rows)

    @cached_property
    def folds(self) -> Folds | None:
        return self.folds_of(self.rows, patient_codes(self.rows["patient_id"]))

    def folds_of(self, rows: pd.DataFrame, patient: np.ndarray) -> Folds | None:
        return Folds.of(rows[FOLD], patient) if self.is_cross_validated else None

    def development_fit(self, label: str) -> Calibrators:
        """The study's calibrators and thresholds, or else those that the table's development rows give."""
        predictions, options, is_main = self.predictions, self.options, self.variant == MAIN
        if self.is_cross_validated:
            return {}
        if is_main and label in options.registered:
            return options.registered
        if predictions.development_split is None:
            return {}
        rows = predictions.rows(self.variant, predictions.development_split)
        fitted = fit_calibrators(rows, predictions.targets, options.sensitivity, [label])
        if is_main and label in options.saved_thresholds:
            return keeping_thresholds(options.saved_thresholds, fitted)
        return fitted

    def applicable_fit(self, label: str) -> Calibrators:
        """No fit is judged on the rows that gave it."""
        return {} if self.split == self.predictions.development_split else self.development_fit(label)


@dataclass(frozen=True)
class LabelledRows:
    """Rows of a model's predictions in which a target's truth is known."""

    model: EvaluatedModel
    target: Target
    rows: pd.DataFrame
    patient: np.ndarray  # each row's, from `patient_codes`

    @property
    def folds(self) -> Folds | None:
        return self.model.folds_of(self.rows, self.patient)


@dataclass(frozen=True)
class Evaluation(Results):
    predictions: Predictions
    options: EvaluationOptions

    @property
    def model(self) -> EvaluatedModel:
        """The variant and split that the verdict rests on."""
        return EvaluatedModel(self.predictions, self.options, self.variants[0], self.splits[0])

    def split_name(self, split: str) -> str:
        """With a study's caveat, so that no development figure is shown without it."""
        if split == ALL:
            return "all rows"
        biased = self.options.selected_on_development and split == self.predictions.development_split
        return f"{split} (biased by selection)" if biased else split


def evaluate(predictions: Predictions, options: EvaluationOptions) -> Evaluation:
    frame = predictions.frame.reset_index(drop=True)
    predictions = replace(predictions, frame=frame)
    options = replace(options, by=list(dict.fromkeys([*predictions.default_subgroups, *options.by])))
    levels = pd.DataFrame({column: subgroup_levels(frame, column) for column in options.by}, frame.index)
    splits, results = [options.split] if options.split else predictions.splits, {}
    for split in splits:
        ids = frame["patient_id"][frame["split"] == split]
        patient, wanted = pd.Series(patient_codes(ids), ids.index), []
        for groups in _groups(predictions, options, split, patient, levels):
            for group, rows in groups.rows.items():
                is_subject = (split, group.subgroup) == (splits[0], ALL)
                results[group] = _counted(groups.sample, rows, group.subgroup, is_subject)
            if shown := {group: rows for group, rows in groups.rows.items() if not results[group].withheld}:
                wanted.append(replace(groups, rows=shown))
        bootstrap = Bootstrap(int(patient.max()) + 1, options.bootstrap, options.seed)
        results |= estimated(wanted, results, bootstrap)
    return Evaluation(results, predictions, options)


def _groups(
    predictions: Predictions, options: EvaluationOptions, split: str, patient: pd.Series, levels: pd.DataFrame
) -> Iterator[Groups]:
    members, known = {}, None
    for variant in predictions.variants:
        model = EvaluatedModel(predictions, options, variant, split)
        for target in predictions.targets if len(model.rows) else ():
            metrics = Metrics.of(target)
            rows = model.rows[metrics.truth(model.rows).notna()]
            if not rows.index.equals(known):  # most labels are known in the same rows
                members, known = subgroup_rows(levels_among(rows, levels)), rows.index
            labelled = LabelledRows(model, target, rows, patient[rows.index].to_numpy())
            folds = labelled.folds
            for sample in metrics.samples(labelled):
                named = {Group(variant, split, sample.label, *level): kept for level, kept in members.items()}
                yield Groups(sample, folds, named)


def _counted(sample: Sample, rows: np.ndarray, subgroup: str, is_subject: bool) -> Result:
    """A group's size. If it can have no figures, its headline metric says why."""
    patients = int(np.count_nonzero(np.bincount(sample.patient[rows])))
    too_small = subgroup != ALL and 0 < patients < SMALLEST_GROUP
    reason = TOO_SMALL if too_small else {0: NO_LABEL, 1: ONE_PATIENT}.get(patients, "")
    metrics = {metric.name: metric for metric in sample.metrics}
    result = Result(kind=sample.kind, metrics=metrics, n=len(rows), patients=patients, notes=sample.notes)
    if not reason or (is_subject and Metrics.for_kind(sample.kind).reports_one_patient):
        return result
    return replace(result, withheld=reason, estimates={(RAW, result.headline.name): Estimate(note=reason)})
