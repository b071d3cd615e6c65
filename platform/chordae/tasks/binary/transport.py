"""Probabilities at another site, of binary labels and of each class against the rest."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import logit

from chordae.evaluation.calibration import Risk
from chordae.evaluation.calibration_offset import InterceptDecomposition
from chordae.evaluation.recalibration import FOLDS, PLATT, PRIOR_SHIFT, RAW
from chordae.evaluation.resampling import patient_codes
from chordae.report import formatting as text
from chordae.report.blocks import Section
from chordae.tasks import transport_attribution as attribution
from chordae.tasks.binary import transport_offsets as offsets
from chordae.tasks.binary import transport_sensitivity as sensitivity
from chordae.tasks.binary.operating_point import Calibrator
from chordae.tasks.binary.report.charts import yield_chart
from chordae.tasks.binary.scores import calibrated_log_odds, operating_points
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tasks.scores import Calibrators, Scores
from chordae.tasks.transport import Additions, ExternalValidation, Site, Transport


class BinaryTransport(Transport):
    compared: ClassVar[Sequence[str]] = ("prevalence", "auroc", "mean_predicted", "cil")
    caption = "The frozen model at both sites, by its raw scores."
    needs = f"{FOLDS} patients in each class"
    methods: ClassVar[Sequence[str]] = (PLATT, PRIOR_SHIFT)

    @classmethod
    def additions(cls, validation: ExternalValidation) -> Additions:
        evaluation, found = validation.evaluation.of_kind("binary"), attributions(validation)
        analyses = sensitivity.analyses(validation.target, evaluation.options)
        return Additions(
            sentences=list(attribution.sentences(found, offsets.SUBJECTS, "risks")),
            warnings=_missed_sensitivity(evaluation),
            blocks=[offsets.report_table(found)] if found else [],
            sections=[_prioritisation(evaluation), sensitivity.section(evaluation, analyses)],
            tables={
                attribution.FILE: attribution.export(found),
                "sensitivity.csv": sensitivity.export(analyses),
            },
        )

    def recalibrate(self, method: str, site: Predictions, options: EvaluationOptions) -> Calibrators:
        if method == PRIOR_SHIFT and (prior := options.priors.get(self.target.name)):
            return {self.target.name: Calibrator(float(logit(prior.prevalence) - logit(prior.seen)), 1)}
        return super().recalibrate(method, site, options)

    def questions(self, rows: pd.DataFrame, calibrators: Calibrators) -> Iterator[offsets.Question]:
        """Of rows whose truth is known."""
        part, calibrated = Scores.of(self.target), calibrated_log_odds(calibrators, rows)
        for output, column, case in zip(
            part.outputs, part.score_columns, self.target.classes or [1], strict=True
        ):
            y = (rows[part.truth_column] == case).to_numpy(bool)
            yield offsets.Question(output, y, rows[column].to_numpy(float), calibrated.get(output))

    def can_refit(self, rows: pd.DataFrame) -> bool:
        """Only where the report could judge the fit out of fold."""
        if (truth := f"y_{self.target.name}") not in rows:
            return False
        return (rows.groupby(truth)["patient_id"].nunique() >= FOLDS).sum() == (len(self.target.classes) or 2)


def attributions(validation: ExternalValidation) -> attribution.Attributions:
    frozen = validation.evaluation.options.frozen or {}
    target, source = (
        _offsets(site, frozen) if site else {} for site in (validation.target, validation.source)
    )
    if validation.recalibrated:
        source = {key: offset for key, offset in source.items() if key[1] == RAW}
    return {key: InterceptDecomposition(offset, source.get(key)) for key, offset in target.items()}


def _offsets(site: Site, calibrators: Calibrators) -> offsets.Offsets:
    found: offsets.Offsets = {}
    for part in map(Transport.of, site.predictions.targets):
        if isinstance(part, BinaryTransport):
            rows = site.predictions.frame.dropna(subset=Scores.of(part.target).truth_column)
            by_fold = site.predictions.is_cross_validated
            questions = _by_own_folds(part, rows) if by_fold else part.questions(rows, calibrators)
            found |= offsets.offsets_of(questions, patient_codes(rows["patient_id"]))
    return found


def _by_own_folds(part: BinaryTransport, rows: pd.DataFrame) -> Iterator[offsets.Question]:
    """The model's calibrator learnt from these patients, so the risks of their own folds stand for it."""
    scores = Scores.of(part.target)
    risks = rows.reindex(columns=[f"risk_{output}" for output in scores.outputs])
    as_risks = part.questions(rows.assign(**risks.set_axis(scores.score_columns, axis=1)), {})
    for question, risk in zip(part.questions(rows, {}), as_risks, strict=True):
        stated = np.isfinite(risk.raw).all()
        yield question._replace(calibrated=Risk.of_probability(risk.raw).log_odds if stated else None)


def _missed_sensitivity(evaluation: Evaluation) -> list[str]:
    points, thresholds = operating_points(evaluation.options.frozen or {}), evaluation.options.thresholds
    short = [
        group.label
        for group, result in evaluation.leading.items()
        if (point := points.get(group.label)) and point.threshold == thresholds[group.label]
        if result.get("sensitivity").upper < point.sensitivity
    ]
    warning = "the threshold falls short here of its intended sensitivity."
    return [f"{text.listing(short)}: {warning}"] if short else []


def _prioritisation(evaluation: Evaluation) -> Section:
    results = {group.label: result for group, result in evaluation.leading.items() if result.tables}
    caption = "The target's cases that are found by referring in order of score. The diagonal is chance."
    return Section("Prioritisation", [yield_chart(results, caption)] if results else [])
