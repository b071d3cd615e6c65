"""Probabilities at another site, of binary labels and of each class against the rest."""

import pandas as pd
from scipy.special import logit

from chordae.evaluation.recalibration import FOLDS, PRIOR_SHIFT
from chordae.report import formatting as text
from chordae.report.blocks import Section
from chordae.tasks.binary import transport_offsets as offsets
from chordae.tasks.binary import transport_sensitivity as sensitivity
from chordae.tasks.binary.operating_point import Calibrator
from chordae.tasks.binary.report.charts import yield_chart
from chordae.tasks.binary.scores import operating_points
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tasks.scores import Calibrators
from chordae.tasks.transport import Additions, ExternalValidation, Transport


class BinaryTransport(Transport):
    compared = ("prevalence", "auroc", "mean_predicted", "cil")
    caption = "The frozen model at both sites, by its raw scores."

    @classmethod
    def additions(cls, validation: ExternalValidation) -> Additions:
        evaluation, found = validation.evaluation.of_kind("binary"), offsets.attributions(validation)
        analyses = sensitivity.analyses(validation.target, evaluation.options)
        return Additions(
            sentences=list(offsets.sentences(found)),
            warnings=_missed_sensitivity(evaluation),
            blocks=[offsets.report_table(found)] if found else [],
            sections=[_prioritisation(evaluation), sensitivity.section(evaluation, analyses)],
            tables={
                "attribution.csv": offsets.export(found),
                "sensitivity.csv": sensitivity.export(analyses),
            },
        )

    def recalibrate(self, method: str, site: Predictions, options: EvaluationOptions) -> Calibrators:
        if method == PRIOR_SHIFT and (prior := options.priors.get(self.target.name)):
            return {self.target.name: Calibrator(float(logit(prior.prevalence) - logit(prior.seen)), 1)}
        return super().recalibrate(method, site, options)

    def can_refit(self, rows: pd.DataFrame) -> bool:
        """Only where the report could judge the fit out of fold."""
        if (truth := f"y_{self.target.name}") not in rows:
            return False
        return (rows.groupby(truth)["patient_id"].nunique() >= FOLDS).sum() == (len(self.target.classes) or 2)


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
