"""Synthetic predictions whose true figures are known."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from chordae.cohort.flow import FlowStep
from chordae.study.reports.study import StudyRecord
from chordae.tasks.binary.operating_point import fit_operating_point
from chordae.tasks.evaluation_options import EvaluationOptions

CLASSES = ("Normal", "ASD", "VSD")


def predictions(patients=300, *, prevalence=0.3, auroc=0.8, repeats=1, seed=0):
    """Calibrated binormal risks of `disease`, for up to `repeats` examinations a patient."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), rng.integers(1, repeats + 1, patients))
    y = (rng.permutation(patients) < round(prevalence * patients))[patient]
    gap = np.sqrt(2) * ndtri(auroc)
    x = gap * y + 0.8 * rng.normal(size=patients)[patient] + 0.6 * rng.normal(size=len(patient))
    return pd.DataFrame(
        {
            "patient_id": [f"patient{number:05}" for number in patient],
            "exam_id": [f"exam{number:05}" for number in range(len(patient))],
            "sex": rng.choice(["F", "M"], patients)[patient],
            "age": rng.normal(60, 15, patients).round()[patient],
            "y_disease": y.astype(int),
            "p_disease": expit(logit(prevalence) + gap * x - gap**2 / 2),
        }
    )


def weakened(frame, noise=1.0, seed=1):
    jitter = np.random.default_rng(seed).normal(0, noise, len(frame))
    return frame.assign(p_disease=expit(logit(frame["p_disease"]) + jitter))


def class_predictions(patients=300, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.arange(patients) % len(CLASSES)
    odds = np.exp(rng.normal(size=(patients, len(CLASSES))) + 1.5 * np.eye(len(CLASSES))[truth])
    columns = {
        f"p_dx_{name}": column / odds.sum(axis=1) for name, column in zip(CLASSES, odds.T, strict=True)
    }
    keys = predictions(patients)[["patient_id", "exam_id", "sex"]]
    return keys.assign(y_dx=np.array(CLASSES)[truth], **columns)


def study(patients=400, test=100, *, auroc=0.85, by=("sex", "age"), bootstrap=200, **changes):
    """A model trained with class weights, a weaker baseline, and more recordings for the ill."""
    rng = np.random.default_rng(2)
    main = predictions(patients, auroc=auroc)
    main["p_disease"] = expit(logit(main["p_disease"]) + 1)
    main["split"] = np.where(main.index < test, "test", "development")
    fitted_on = main[main["split"] == "development"]
    facts = {
        "recordings": rng.poisson(8 + 5 * main["y_disease"]),
        "device": rng.choice(["probe 1", "probe 2"], patients),
        "height": 480,
    }
    registered = {"disease": fit_operating_point(fitted_on["y_disease"], fitted_on["p_disease"], 0.9)}
    options = EvaluationOptions(
        by=by, registered=registered, selected_on_development=True, bootstrap=bootstrap
    )
    fields = {
        "name": "example",
        "pipeline": "lung-mil",
        "synthetic": True,
        "predictions": pd.concat([main.assign(variant="main"), weakened(main, 2).assign(variant="baseline")]),
        "covariates": ["age", "sex"],
        "acquisition": pd.DataFrame(facts, index=main["exam_id"]),
        "options": options,
        "flow": [
            FlowStep("Listed", patients + 2, patients + 2, 4000),
            FlowStep("Readable", patients, patients, 3980),
        ],
        "contrasts": [("main", "baseline")],
        "provenance": {"Git commit": "0123abc"},
        "methods": {"data": "A synthetic cohort.", "model": "Attention pooling.", "training": "AdamW."},
    }
    return StudyRecord(**fields | changes)
