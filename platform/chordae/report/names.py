"""What metrics, calibrations and splits are called in a report."""

from chordae.evaluation.names import ALL
from chordae.evaluation.recalibration import PLATT, PLATT_DEVELOPMENT, PRIOR_SHIFT, RAW, REGISTERED
from chordae.evaluation.results import Evaluation

CALIBRATIONS = {
    RAW: "Raw scores",
    PRIOR_SHIFT: "Prior shift",
    PLATT: "Platt, out of fold",
    PLATT_DEVELOPMENT: "Platt, from development",
    REGISTERED: "The model’s calibrator",
}
_METRICS = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "auprc_normalised": "AUPRC, normalised",
    "cil": "Observed minus predicted",
    "brier": "Brier score",
    "ece": "ECE",
    "ppv": "PPV",
    "npv": "NPV",
    "macro_f1": "Macro-F1",
    "hd95_mm": "HD95, mm",
    "assd_mm": "ASSD, mm",
    "hd95_px": "HD95, pixels",
    "assd_px": "ASSD, pixels",
}


def metric_name(metric: str) -> str:
    return (
        _METRICS.get(metric) or metric.replace("_sensitivity", "% sensitivity").replace("_", " ").capitalize()
    )


def split_name(evaluation: Evaluation, split: str) -> str:
    """With a study's caveat, so that no development figure is shown without it."""
    if split == ALL:
        return "all rows"
    biased = evaluation.plan.selected_on_development and split == evaluation.predictions.development_split
    return f"{split} (biased by selection)" if biased else split
