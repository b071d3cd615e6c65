"""The model card, in the order of the TRIPOD+AI checklist (Collins et al., BMJ 2024;385:e078378)."""

from collections.abc import Mapping

from chordae.report.blocks import Paragraph, Section, Table

AUTHORS = "For the author to write."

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


def model_card_section(filled: Mapping[str, str]) -> Section:
    rows = []
    for heading, items in CHECKLIST.items():
        rows.append([heading])
        rows += [[f"{item}. {topic}", filled.get(key) or AUTHORS] for item, topic, key in items]
    introduction = (
        "The items of TRIPOD+AI, filled in where the run holds the answer. The author must write the rest."
    )
    return Section(
        "Model card", [Paragraph(introduction), Table(["Item", "This model"], rows, text_columns=2)]
    )


def provenance_section(facts: Mapping[str, str]) -> Section:
    rows = [[name, str(value)] for name, value in facts.items()]
    return Section("Provenance", [Table(["", ""], rows, text_columns=2)] if rows else [])
