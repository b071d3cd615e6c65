"""What every report of an evaluation has. Each task gives its part, and they are joined here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from chordae.report import formatting as text
from chordae.report.blocks import Section
from chordae.report.model_card import model_card_section
from chordae.report.page import Verdict
from chordae.study.reports import cross_validation
from chordae.study.reports.subgroups import subgroup_section
from chordae.study.reports.warnings import about_design, about_rows
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.report import by_task


def verdict(evaluation: Evaluation, warnings: Sequence[str] = ()) -> Verdict:
    parts = [report.verdict(results) for report, results in by_task(evaluation)]
    of_tasks = (warning for part in parts for warning in part.warnings)
    return Verdict(
        " ".join(filter(None, [cross_validation.summary(evaluation), *(part.summary for part in parts)])),
        [
            *about_design(evaluation),
            *cross_validation.warnings(evaluation),
            *warnings,
            *of_tasks,
            *about_rows(evaluation),
        ],
        [figure for part in parts for figure in part.figures],
    )


def performance_sections(evaluation: Evaluation) -> list[Section]:
    sections = (section for report, results in by_task(evaluation) for section in report.sections(results))
    return [*sections, cross_validation.section(evaluation), subgroup_section(evaluation)]


def model_card(evaluation: Evaluation, methods: Mapping[str, str], summary: str) -> Section:
    """`methods` has what is known of the data and the model, by the checklist's keys."""
    answers = defaultdict(list)
    for report, results in by_task(evaluation):
        for key, answer in report.model_card(results, methods).items():
            answers[key].append(answer)
    filled = {key: " ".join(dict.fromkeys(filter(None, each))) for key, each in answers.items()}
    by = evaluation.options.by
    return model_card_section(
        {
            **methods,
            "building": " ".join(methods[key] for key in ("model", "search", "training") if methods.get(key)),
            "fairness": f"Performance is reported by {text.listing(by)}." if by else "",
            "participants": "See Cohort.",
            "performance": summary,
            **filled,
            "numbers": "; ".join(filter(None, [methods.get("training_numbers"), filled.get("numbers")])),
        }
    )


def settings_of(options: EvaluationOptions) -> dict[str, str]:
    """For the section on provenance."""
    resamples = text.count(options.bootstrap)
    return {"Resamples": resamples, "Seed": str(options.seed), "chordae": version("chordae")}
