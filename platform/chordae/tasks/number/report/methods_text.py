"""How a number's intervals and calls were found, in words for the sections and the model card."""

from chordae.evaluation.conformal import LEVEL
from chordae.evaluation.jackknife import MOST_PATIENTS
from chordae.report import formatting as text
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.number.metrics import ERROR, INTERVALS
from chordae.tasks.report import resampling_phrase

AT_CUT_OFFS = (
    "A row is positive if its truth passes the cut-off, and is called positive if its estimate does. The "
    "AUROC ranks rows by their estimates. Estimates lie nearer the mean than the truth does, so sensitivity "
    "is low at a cut-off far from the mean."
)


def interval_sentences(numbers: Evaluation) -> str:
    if not numbers.options.registered and not numbers.options.frozen:
        return f"The table’s intervals are taken to be {LEVEL:.0%} prediction intervals."
    caveat = ""
    if numbers.model.is_cross_validated:
        caveat = " Each fold’s model has a width of its own, which that fold’s patients did not influence."
    elif numbers.predictions.development_split in numbers.splits:
        caveat = f" The {numbers.predictions.development_split} split fixed it, and so does not test it."
    return (
        f"The model gives {LEVEL:.0%} conformal prediction intervals. Their width comes from the errors on "
        f"development patients who were not trained on, with the patient as the unit.{caveat}"
    )


def model_card_answers(numbers: Evaluation, cut_offs: Evaluation) -> dict[str, str]:
    labels, called = (
        list(dict.fromkeys(group.label for group in each.results)) for each in (numbers, cut_offs)
    )
    output = [f"An estimate of {text.listing(labels)}."]
    output += [interval_sentences(numbers)] if numbers.reported(INTERVALS) else []
    output += [f"Calls of {text.listing(called)}, where the estimate passes the cut-off."] if called else []
    measures = (
        "Error, beside that of predicting the mean; Bland–Altman agreement; and correlations. "
        f"{' '.join(numbers.notes(ERROR))} Up to {MOST_PATIENTS:,} patients, intervals are by a jackknife of "
        "patients, which allows for skewed errors; that of the coverage is Wilson’s, clustered by patient. "
        f"With more patients, and at cut-offs, {resampling_phrase(numbers).replace('Intervals', 'they', 1)}."
    )
    return {"measures": measures, "output": " ".join(output)}
