"""A number at another site: whose its bias is, and what an offset or a line would mend."""

from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.evaluation.calibration_offset import InterceptDecomposition
from chordae.evaluation.delong import NormalEstimate, Z
from chordae.evaluation.names import MAIN
from chordae.evaluation.recalibration import PLATT, RAW
from chordae.evaluation.resampling import patient_codes
from chordae.evaluation.results import Estimates, Group, Result
from chordae.report.blocks import Section, Table
from chordae.report.metric_table import Row, metric_table
from chordae.tasks import transport_attribution as attribution
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.number.drift_outcomes import TOLERATED_BIAS
from chordae.tasks.number.recalibration import FEWEST_PATIENTS, LINEAR, OFFSET, out_of_fold, refitted
from chordae.tasks.number.scores import NumberScores
from chordae.tasks.predictions import SOURCE, TARGET, Predictions
from chordae.tasks.scores import Calibrators
from chordae.tasks.transport import Additions, ExternalValidation, Site, Transport

_TITLES = {RAW: "As the model gives them", OFFSET: "With an offset", LINEAR: "With a line"}
_MENDED = ("mae", "rmse", "bias", "calibration_slope", "interval_coverage", "interval_width")


class NumberTransport(Transport):
    compared = ("mae", "baseline_mae", "bias", "pearson")
    methods = (OFFSET, LINEAR, PLATT)
    needs = f"{FEWEST_PATIENTS} patients with a label that rises with its estimates"

    @classmethod
    def additions(cls, validation: ExternalValidation) -> Additions:
        evaluation = validation.evaluation
        parts = [each for each in map(Transport.of, evaluation.predictions.targets) if isinstance(each, cls)]
        found = {(part.target.name, RAW): whose for part in parts if (whose := part._attribution(validation))}
        results = {group.label: (group, result) for group, result in evaluation.leading.items()}
        estimates: dict[Group, Estimates] = {}
        rows = []
        for part in parts:
            group, result = results[part.target.name]
            if mended := part._out_of_fold(validation.target, evaluation.options):
                estimates[group] = mended
                result = replace(result, estimates=result.estimates | mended)
                rows += [Row(group.label, title, result, name) for name, title in _TITLES.items()]
        return Additions(
            sentences=list(attribution.sentences(found, {RAW: "The estimates"}, "estimates")),
            blocks=[_whose_table(found, {label: result for label, (_, result) in results.items()})]
            * bool(found),
            sections=[Section("Recalibration", [_recalibration_table(rows)] if rows else [])],
            tables={attribution.FILE: attribution.export(found)},
            estimates=estimates,
        )

    def recalibrate(self, method: str, site: Predictions, options: EvaluationOptions) -> Calibrators:
        """`PLATT` refits every label of a mixed model by an intercept and a slope, which here is a line."""
        if self.target not in site.targets:
            return {}
        fitted = refitted(OFFSET if method == OFFSET else LINEAR, *self._arrays(self._known(site)))
        return {self.target.name: fitted} if fitted else {}

    def _out_of_fold(self, site: Site, options: EvaluationOptions) -> Estimates:
        """Each method's figures, under its name as a calibration."""
        scores, known = NumberScores(self.target), self._known(site.predictions)
        if known["patient_id"].nunique() < FEWEST_PATIENTS:
            return {}
        truth, raw, patient = self._arrays(known)
        given = known[["patient_id", scores.truth_column]].assign(**{scores.score_columns[0]: raw})
        frame = pd.concat(
            given[rows].assign(**scores.calls(given[rows], fitted), variant=method)
            for method in (OFFSET, LINEAR)
            for rows, fitted in out_of_fold(method, truth, raw, patient, options.seed)
        )
        settings = EvaluationOptions(bootstrap=options.bootstrap, seed=options.seed)
        return {
            (group.variant, metric): figure
            for group, result in evaluate(Predictions.of(frame, [self.target]), settings).results.items()
            for (_, metric), figure in result.estimates.items()
            if metric in _MENDED
        }

    def _attribution(self, validation: ExternalValidation) -> InterceptDecomposition | None:
        """The source's rows are the network's own, so they say nothing of a line that was fitted since."""
        name, scores = self.target.name, NumberScores(self.target)
        target, source = (
            _offset(validation.evaluation.results.get(Group(MAIN, split, name))) for split in (TARGET, SOURCE)
        )
        rows = self._known(validation.target.predictions)
        error = (rows[scores.score_columns[0]] - rows[scores.truth_column]).to_numpy(float)
        least = TOLERATED_BIAS * abs(error - error.mean()).mean()
        return (
            InterceptDecomposition(target, None if f"raw_{name}" in rows else source, least)
            if target
            else None
        )

    def _known(self, predictions: Predictions) -> pd.DataFrame:
        return predictions.frame.dropna(subset=NumberScores(self.target).truth_column)

    def _arrays(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The truth, the estimate before any line, and each row's patient."""
        scores = NumberScores(self.target)
        raw = rows.get(f"raw_{self.target.name}", rows[scores.score_columns[0]])
        return (
            rows[scores.truth_column].to_numpy(float),
            raw.to_numpy(float),
            patient_codes(rows["patient_id"]),
        )


def _offset(result: Result | None) -> NormalEstimate | None:
    """The truth less the estimate, as uncertain as the report's bias, which allows for cross-validation."""
    if result is None or np.isnan((bias := result.get("bias")).lower):
        return None
    return NormalEstimate(-bias.value, (bias.upper - bias.lower) / (2 * Z))


def _whose_table(found: attribution.Attributions, results: dict[str, Result]) -> Table:
    rows = [
        attribution.table_row(label, whose, results[label].metrics["bias"].digits)
        for (label, _), whose in found.items()
    ]
    note = (
        "Each offset is the mean of the truth less the estimate: negative where estimates are too high. The "
        "model’s part is the offset at the source, and the site’s is the rest, which includes a change of "
        f"case mix. A part counts if its 95% interval excludes 0 and it is at least {TOLERATED_BIAS:.0%} of "
        "the error that an offset would leave."
    )
    return Table(attribution.HEADER, rows, "Whose bias it is.", note, text_columns=2)


def _recalibration_table(rows: list[Row]) -> Table:
    note = (
        "Each offset, line and prediction interval is fitted on four fifths of the patients, and judged on "
        "the others. --register offset or --register linear fits one on them all."
    )
    names = [name for name in _MENDED if name != "rmse"]
    return metric_table(rows, names, "The target’s estimates, recalibrated.", note, counts=False)
