"""The metrics of exclusive classes taken together. Each class is also a binary label, against the rest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from chordae.core.errors import first_few
from chordae.evaluation.calibration import Risk
from chordae.evaluation.comparison import Pair
from chordae.evaluation.jackknife import jackknife_metric
from chordae.evaluation.metric import HIGHER, PERFORMANCE, SHARE, SHARED_IN_RANKING, Metric
from chordae.evaluation.recalibration import (
    FOLDS,
    OWN_FOLD,
    PLATT,
    PLATT_DEVELOPMENT,
    RAW,
    REGISTERED,
    patient_folds,
)
from chordae.evaluation.sample import Sample
from chordae.tables.header import normalise_name
from chordae.tables.table import Table
from chordae.tasks.binary.columns import parse_probabilities, parse_risks
from chordae.tasks.binary.comparison import BinaryPair
from chordae.tasks.binary.metric_types import AT_THRESHOLD, CALIBRATION
from chordae.tasks.binary.metrics import binary_sample
from chordae.tasks.binary.sample import BinarySample
from chordae.tasks.binary.scores import calibrated_log_odds
from chordae.tasks.calibration import fit_calibrators
from chordae.tasks.classes import sample
from chordae.tasks.classes.sample import ClassesPair, ClassesSample, class_arrays
from chordae.tasks.classes.scores import ORDER_PREFIX
from chordae.tasks.evaluation import LabelledRows
from chordae.tasks.metrics import Metrics
from chordae.tasks.predictions import choose
from chordae.tasks.scores import Calibrators
from chordae.tasks.task import Target

SUM_TOLERANCE = 0.005  # a class, which allows probabilities rounded to two decimals
METRICS = (
    Metric("accuracy", "Accuracy", HIGHER, sample.accuracy, sample.accuracy_interval, key=True, limits=SHARE),
    Metric("macro_f1", "Macro-F1", HIGHER, sample.macro_f1, sample.macro_f1_interval, key=True, limits=SHARE),
    sample.or_else(
        sample.balanced_accuracy_bounds,
        jackknife_metric(
            "balanced_accuracy",
            "Balanced accuracy",
            HIGHER,
            sample.balanced_accuracy,
            compared=True,
            limits=SHARE,
        ),
        fewest_in_a_class=3,  # with fewer, a class's calls are often all alike, and show no variance
    ),
    sample.or_else(
        sample.macro_auroc_bounds,
        jackknife_metric(
            "macro_auroc",
            "Macro-AUROC",
            HIGHER,
            sample.macro_auroc,
            compared=True,
            limits=SHARE,
            within_folds=True,
            inflation=SHARED_IN_RANKING,
        ),
    ),
)


class ClassesMetrics(Metrics):
    metrics: ClassVar[Sequence[Metric]] = METRICS
    columns_needed = "y_<label> and p_<label>_<class> for each class"
    is_ordered: ClassVar[bool] = False
    noun: ClassVar[str] = "class"
    platt_note: ClassVar[str] = (
        "For exclusive classes, Platt scaling is one temperature with an offset for each class. "
        "Calls are made on the raw scores."
    )

    @classmethod
    def find_targets(cls, kind: str, labels: Sequence[str], columns: Sequence[str]) -> list[Target]:
        names = {column: normalise_name(column) for column in columns}
        prefixes = {label: normalise_name(f"p_{label}") for label in labels}
        owners = {label: prefix for label, prefix in prefixes.items() if prefix not in names.values()}
        classes = defaultdict(list)
        for column, name in names.items():
            # Beside a label `b_left`, the column p_b_left_2 is no class of the label `b`.
            fitting = [label for label, prefix in owners.items() if name.startswith(f"{prefix}_")]
            if fitting and name not in prefixes.values():
                label = max(fitting, key=len)
                classes[label].append(column[len(owners[label]) + 1 :])
        return [
            Target(label, kind, tuple(found))
            for label, found in classes.items()
            if len(found) > 1 and cls.is_ordered == (normalise_name(ORDER_PREFIX + label) in names.values())
        ]

    def parse(self, table: Table) -> dict[str, pd.Series]:
        classes, scores = self.target.classes, self.scores
        columns = parse_probabilities(table, scores.outputs)
        total = sum(columns[name] for name in scores.score_columns)
        excess = np.abs(total - 1) > SUM_TOLERANCE * len(classes) + 1e-9
        cause = f"the probabilities of {first_few(classes)} do not sum to 1"
        table.refuse(excess, scores.score_columns[0], cause)
        if table.find(call := scores.call_column):
            columns[call] = self._class_names(table, call)
            table.refuse(columns[call].isna(), call, "the call is missing")
        return columns | {scores.truth_column: self._class_names(table, scores.truth_column)}

    def parse_fold_columns(self, table: Table) -> dict[str, pd.Series]:
        return parse_risks(table, self.scores.outputs)

    def truth(self, rows: pd.DataFrame) -> pd.Series:
        truth = super().truth(rows)
        return truth.map({name: normalise_name(name) for name in truth.dropna().unique()})

    @property
    def binary_labels(self) -> dict[str, np.ndarray]:
        """Each one that is reported too, with a mask of the classes that are its positive side."""
        return dict(zip(self.scores.outputs, np.eye(len(self.target.classes), dtype=bool), strict=True))

    def samples(self, labelled: LabelledRows) -> list[Sample]:
        model, risks = labelled.model, self._calibrated_risks(labelled)
        calls = [f"For {self.target.name}, the model calls {self._rule(labelled)}."]
        if model.split == model.predictions.development_split and self.scores.call_column in labelled.rows:
            calls.append(f"A threshold in that rule flatters the {model.split} split, which fixed it.")
        fits = [self.platt_note] if {PLATT, PLATT_DEVELOPMENT} & set(next(iter(risks.values()))) else []
        notes = {PERFORMANCE: calls, AT_THRESHOLD: calls, CALIBRATION: fits}
        together, each = self._samples(labelled, risks)
        return [replace(found, notes=notes) for found in (together, *each)]

    def pairs(self, a: LabelledRows, b: LabelledRows) -> list[Pair]:
        calls = (f"For {self.target.name}, {each.model.name} calls {self._rule(each)}." for each in (a, b))
        return self._pairs(a, b, " ".join(calls), has_scores=True)

    def parse_calls(self, table: Table) -> pd.Series:
        return self._class_names(table, "call")

    def reader_pairs(self, labelled: LabelledRows, calls: pd.Series) -> list[Pair]:
        called = replace(labelled, rows=labelled.rows.assign(**{self.scores.call_column: calls.to_numpy()}))
        return self._pairs(labelled, called, f"The model calls {self._rule(labelled)}.", has_scores=False)

    def _pairs(self, a: LabelledRows, b: LabelledRows, calls: str, has_scores: bool) -> list[Pair]:
        """The accuracy is tested once, for the classes together."""
        (first, ours), (second, theirs) = self._samples(a, {}), self._samples(b, {})
        in_verdict = has_scores and not self.is_ordered
        pair = partial(BinaryPair, has_scores=has_scores, in_verdict=in_verdict, tests_accuracy=False)
        return [ClassesPair(first, second, calls, has_scores=has_scores), *map(pair, ours, theirs)]

    def _samples(
        self, labelled: LabelledRows, calibrated: Mapping[str, Mapping[str, Risk]]
    ) -> tuple[ClassesSample, list[BinarySample]]:
        """In the order of this target's classes, even where the rows are another table's."""
        truth, scores, called = class_arrays(
            labelled.rows, labelled.target.name, self._spelt(labelled.target)
        )
        patient, options, each = labelled.patient, labelled.model.options, []
        for label, side in self.binary_labels.items():
            risks = {RAW: _risk_of(scores, side), **calibrated.get(label, {})}
            each.append(binary_sample(label, side[truth], patient, risks, side[called], options))
        return self.together(patient, {"truth": truth, "called": called, "scores": scores}), each

    def together(self, patient: np.ndarray, columns: dict[str, np.ndarray]) -> ClassesSample:
        target = self.target
        return ClassesSample(target.kind, target.name, self.metrics, patient, columns, target.classes)

    def _spelt(self, other: Target) -> Sequence[str]:
        """This target's classes, as another table names them."""
        return [choose(name, other.classes, "the class") for name in self.target.classes]

    def _calibrated_risks(self, labelled: LabelledRows) -> dict[str, dict[str, Risk]]:
        """By binary label, and then by calibration."""
        given = labelled.rows.reindex(columns=[f"risk_{output}" for output in self.scores.outputs]).to_numpy(
            float
        )
        risks: dict[str, dict[str, Risk]] = {label: {} for label in self.binary_labels}
        if not labelled.model.is_cross_validated:
            for name, by_label in self._fitted_log_odds(labelled).items():
                for label in risks.keys() & by_label.keys():
                    risks[label][name] = Risk.of_log_odds(by_label[label])
        if np.isfinite(given).all():  # from each row's own fold, or from `predict`
            name = OWN_FOLD if labelled.model.is_cross_validated else REGISTERED
            for label, side in self.binary_labels.items():
                risks[label].setdefault(name, _risk_of(given, side))
        return risks

    def _fitted_log_odds(self, labelled: LabelledRows) -> dict[str, dict[str, np.ndarray]]:
        """By calibration, and then by binary label."""
        rows, options = labelled.rows, labelled.model.options
        fitted = labelled.model.applicable_fit(self.target.name)
        log_odds = {
            PLATT_DEVELOPMENT: self._log_odds(fitted, rows),
            REGISTERED: self._log_odds(options.frozen or {}, rows),
        }
        patients = rows.groupby(self.scores.truth_column)["patient_id"].nunique()
        needed = 2 if self.is_ordered else len(self.target.classes)
        # A study fits nothing on its held-out rows.
        if not (options.registered and fitted) and (patients >= FOLDS).sum() >= needed:
            log_odds[PLATT] = self._out_of_fold(labelled)
        return log_odds

    def _log_odds(self, calibrators: Calibrators, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        """Calibrated, by binary label."""
        return calibrated_log_odds(calibrators, rows)

    def _out_of_fold(self, labelled: LabelledRows) -> dict[str, np.ndarray]:
        """By binary label. The log odds are judged on these very scores, so no noise is allowed for."""
        model, rows = labelled.model, labelled.rows.filter(regex="^(patient_id$|y_|p_)")
        truth = class_arrays(rows, self.target.name, self.target.classes)[0]
        folds = patient_folds(truth, labelled.patient, model.options.seed)
        log_odds = {label: np.empty(len(rows)) for label in self.binary_labels}
        for held_out in (folds == each for each in range(FOLDS)):
            fitted = fit_calibrators(rows[~held_out], model.predictions.targets, 1, [self.target.name])
            found = self._log_odds(fitted, rows[held_out])
            for label, values in log_odds.items():
                values[held_out] = found[label]
        return log_odds

    def _rule(self, labelled: LabelledRows) -> str:
        has_rule = f"call_{labelled.target.name}" in labelled.rows
        return f"the {self.noun} that its own rule gives" if has_rule else f"its most probable {self.noun}"

    def _class_names(self, table: Table, column: str) -> pd.Series:
        """A column's cells in the spelling of the classes, and NA where unknown."""
        classes = self.target.classes
        text, spelling = table.text(column), {normalise_name(name): name for name in classes}
        # A class that is a number becomes 1.0 when pandas saves a column with a gap.
        cells = {
            cell: spelling.get(normalise_name(cell), spelling.get(cell.removesuffix(".0")))
            for cell in text.dropna().unique()
        }
        names = text.map(cells).astype("str")
        unknown = table.stated(column).isna()
        table.refuse(names.isna() & ~unknown, column, f"not one of the classes {first_few(classes, 20)}")
        return names


def _risk_of(probabilities: np.ndarray, side: np.ndarray) -> Risk:
    """Sums that are equal as written must tie, whatever their rounding errors."""
    total = probabilities[:, side].sum(axis=1)
    return Risk.of_probability(total.round(14).clip(0, 1) if side.sum() > 1 else total)
