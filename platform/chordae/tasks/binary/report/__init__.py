"""The report's part on binary labels, and on each class against the rest."""

from collections.abc import Mapping, Sequence

import pandas as pd

from chordae.report.blocks import Block, Section
from chordae.report.page import Verdict
from chordae.tasks.binary.report import methods_text, sections, shortcuts, subgroups, summary, warnings
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import Audit, Report


class BinaryReport(Report):
    @classmethod
    def verdict(cls, evaluation: Evaluation) -> Verdict:
        found = [
            *warnings.about_fits(evaluation),
            *warnings.about_performance(evaluation),
            *warnings.about_scores(evaluation),
        ]
        return Verdict(summary.sentence(evaluation), found, summary.headline_figures(evaluation))

    @classmethod
    def sections(cls, evaluation: Evaluation) -> list[Section]:
        parts = (sections.discrimination, sections.at_threshold, sections.calibration, sections.utility)
        return [*(part(evaluation) for part in parts), *super().sections(evaluation)]

    @classmethod
    def subgroups(cls, evaluation: Evaluation) -> list[Block]:
        return subgroups.blocks(evaluation)

    @classmethod
    def model_card(cls, evaluation: Evaluation, methods: Mapping[str, str]) -> dict[str, str]:
        return methods_text.model_card_answers(evaluation, methods)

    @classmethod
    def audit(cls, evaluation: Evaluation, acquisition: pd.DataFrame) -> Audit:
        return shortcuts.audit(evaluation, acquisition)

    def outcomes(self, truth: pd.Series) -> pd.Series:
        return truth.map({0: "Negative", 1: "Positive"})

    def counted_outcomes(self) -> Sequence[str]:
        return ["Positive"]
