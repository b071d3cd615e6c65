"""The model card, in the order of the TRIPOD+AI checklist (Collins et al., BMJ 2024;385:e078378)."""

from collections.abc import Mapping

from chordae.evaluation.results import Evaluation
from chordae.report import formatting as text
from chordae.report.blocks import Paragraph, Section, Table
from chordae.report.sentences import measures, recalibration_sentences, threshold_sentences

AUTHORS = "For the author to write."
WHOLE_MODEL = "The study’s model carries its preparation, weights, calibrator and threshold. See Provenance."

# The item, its topic, and the key of the text that a run can supply for it.
CHECKLIST = {
    "Title, abstract and introduction": [
        ("1, 2", "Title and abstract", ""),
        ("3a–c", "Context, intended use and health inequalities", ""),
        ("4", "Objectives", ""),
    ],
    "Methods": [
        ("5a", "Sources of data", "data"),
        ("5b", "Dates", ""),
        ("6a–c", "Setting, eligibility and treatments", ""),
        ("7", "Data preparation", "preparation"),
        ("8a–c", "Outcome: definition, assessors and blinding", ""),
        ("9a–c", "Predictors: choice, measurement and assessors", ""),
        ("10", "Rationale for the sample size", ""),
        ("11", "Missing data", "missing_data"),
        ("12a", "Use of the data", "split"),
        ("12b", "Handling of predictors", "preparation"),
        ("12c", "Model, tuning and internal validation", "building"),
        ("12d", "Heterogeneity across clusters", ""),
        ("12e", "Measures of performance", "measures"),
        ("12f", "Model updating", "recalibration"),
        ("12g", "How predictions were calculated", "model"),
        ("13", "Class imbalance", "imbalance"),
        ("14", "Fairness", "fairness"),
        ("15", "Output and threshold", "output"),
        ("16", "Differences between development and evaluation data", ""),
        ("17", "Ethical approval", ""),
    ],
    "Open science and involvement": [
        ("18a–f", "Funding, conflicts, protocol, registration, data and code", ""),
        ("19", "Patient and public involvement", ""),
    ],
    "Results": [
        ("20a–c", "Participants", "participants"),
        ("21", "Participants and events in each analysis", "numbers"),
        ("22", "Model specification", "specification"),
        ("23a", "Performance", "performance"),
        ("23b", "Performance across clusters", ""),
        ("24", "Results of updating", "updated"),
    ],
    "Discussion": [
        ("25", "Interpretation", ""),
        ("26", "Limitations", ""),
        ("27a–c", "Usability and next steps", ""),
    ],
}


def model_card(evaluation: Evaluation, methods: Mapping[str, str], summary: str) -> Section:
    recalibration = " ".join(recalibration_sentences(evaluation))
    numbers = [
        f"{group.label}, {group.split}: "
        f"{text.count(result.patients, 'patient')}, {text.count(result.events or 0, 'event')}"
        for group, result in evaluation.whole(evaluation.variants[0]).items()
    ]
    particular = {
        "measures": measures(evaluation),
        "recalibration": recalibration,
        "imbalance": f"Any weighting is under 12c. {recalibration}" if methods.get("training") else "",
        "output": " ".join(["A probability for each label.", *threshold_sentences(evaluation)]),
        "numbers": "; ".join(filter(None, [methods.get("training_numbers"), *numbers])) + ".",
        "specification": WHOLE_MODEL if evaluation.plan.registered else "",
        "updated": "See Calibration." if recalibration else "",
    }
    return checklist(evaluation, methods, summary, particular)


def checklist(
    evaluation: Evaluation, methods: Mapping[str, str], summary: str, particular: Mapping[str, str]
) -> Section:
    """`particular` has the answers that depend on what is predicted."""
    by = evaluation.plan.by
    filled = {
        **methods,
        "building": " ".join(methods[key] for key in ("model", "search", "training") if methods.get(key)),
        "fairness": f"Performance is reported by {text.listing(by)}." if by else "",
        "participants": "See Cohort.",
        "performance": summary,
        **particular,
    }
    rows = []
    for heading, items in CHECKLIST.items():
        rows.append([heading])
        rows += [[f"{item}. {topic}", filled.get(key) or AUTHORS] for item, topic, key in items]
    introduction = (
        "The items of TRIPOD+AI, filled in where the run holds the "
        "answer. The rest are the author’s to write."
    )
    return Section(
        "Model card", [Paragraph(introduction), Table(["Item", "This model"], rows, text_columns=2)]
    )


def provenance_section(facts: Mapping[str, str]) -> Section:
    return Section(
        "Provenance",
        [Table(["", ""], [[name, str(value)] for name, value in facts.items()], text_columns=2)]
        if facts
        else [],
    )
