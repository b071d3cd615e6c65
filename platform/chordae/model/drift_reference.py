"""DOCSTRING"""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from chordae.evaluation.distributions import distribution_of
from chordae.evaluation.optimism import unbiased_accuracy, unbiased_aurocs
from chordae.evaluation.rare_values import FEWEST_PATIENTS
from chordae.model.drift_observations import observe
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations, Tables
from chordae.pipeline import Pipeline
from chordae.tasks.binary.drift_outcomes import Tally, outcomes_of
from chordae.tasks.calibrators import Calibrators, fit_calibrators, labels_of, operating_points, with_lines
from chordae.tasks.drift_reference import Reference
from chordae.tasks.observations import (
    ACCURACY,
    ACQUISITION,
    COVARIATES,
    FEATURES,
    SCORES,
    TRUTH,
    in_group,
    one_per_patient,
)

MOST_PATIENTS = 20_000  # more would sharpen no test, and each costs a reading of their arrays


def reference_of(observed: pd.DataFrame, operating: Calibrators, trials: Sequence[float] = ()) -> Reference:
    """`operating` was fitted on these rows, and `trials` are the figures that a search chose by on them."""
    patients = one_per_patient(unbiased_accuracy(observed, trials))
    outcomes = outcomes_of(observed, in_group(observed, TRUTH).columns, operating, FEWEST_PATIENTS)
    for label, point in operating_points(operating).items():
        # The cases that set a threshold all but clear it by construction. New ones are promised the target.
        if fitted := outcomes[label].sensitivity:
            expected = Tally(count=min(fitted.count, round(point.sensitivity * fitted.of)), of=fitted.of)
            outcomes[label] = outcomes[label].model_copy(update={"sensitivity": expected})
    return Reference(
        patients=len(patients),
        distributions={
            group: {
                str(name): found
                for name, column in in_group(patients, group).items()
                if (found := distribution_of(column))
            }
            for group in (COVARIATES, ACQUISITION, FEATURES, SCORES, ACCURACY)
        },
        outcomes=unbiased_aurocs(outcomes, observed, trials),
    )


def training_reference(
    pipeline: Pipeline,
    ensemble: Ensemble,
    development: Examinations,
    out_of_fold: Tables,
    operating: Calibrators,
    trials: Sequence[float] = (),
) -> Reference:
    """Rows of `out_of_fold` that are not the development split's are passed over."""
    table = development.cohort.examinations
    sample = one_per_patient(table)["exam_id"].head(MOST_PATIENTS)
    chosen = replace(development, cohort=development.cohort.where(table["exam_id"].isin(sample)))
    # The model's lines are for the ensemble's scores, and would find a single member's too extreme.
    rows = out_of_fold[0][out_of_fold[0]["exam_id"].isin(table["exam_id"])].filter(regex="^(?!noise_)")
    for_members = with_lines(operating, fit_calibrators(rows, labels_of(operating), 1))
    return reference_of(observe(pipeline, ensemble, chosen, out_of_fold), for_members, trials)
