"""What echo-hmil does around its network in scoring. An exported model does the same, with no torch."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.core.errors import first_few
from chordae.model.method import Examinations, Layout, Method
from chordae.model.optional.explanations import MemberScores
from chordae.tasks.data import Data
from chordae.tasks.scores import Scores
from chordae_pipelines.echo_hmil.params import ABNORMAL, SUBTYPE, EchoParams, is_triage
from chordae_pipelines.echo_hmil.stills import is_lone_still
from chordae_pipelines.echo_hmil.views import view_warnings, views_present, without_views
from chordae_pipelines.echo_hmil.whole_bags import WholeBags


class Vote(NamedTuple):
    """What one member makes of one examination."""

    member: int
    case: int
    scores: np.ndarray  # (outputs,)
    attention: np.ndarray  # (clips,)
    novelty: np.ndarray  # ()


class EchoScoring(Method):
    params: EchoParams

    def __init__(self, params: EchoParams, layout: Layout) -> None:
        super().__init__(params, layout)
        self.is_plain, self.views = layout.get("plain_head", False), layout.get("views", [])
        # Of a binary label, these are one and the same.
        self.triage, self.diagnosis = Scores.of(self.predicted[0]), Scores.of(self.predicted[-1])
        self.classes = self.diagnosis.target.classes

    @staticmethod
    def targets(table: pd.DataFrame, data: Data) -> pd.DataFrame:
        """Whether there is a lesion; which, among those who have one; and the diagnosis end to end."""
        if not is_triage(data):
            return table[list(data.labels)]
        diagnosis = table[data.labels[0]]
        if not data.targets[0].classes:
            return diagnosis.to_frame()
        normal, *subtypes = diagnosis.cat.categories
        targets = {ABNORMAL: (diagnosis != normal).astype(float).mask(diagnosis.isna())}
        if len(subtypes) > 1:
            targets[SUBTYPE] = diagnosis.cat.set_categories(subtypes)
        return pd.DataFrame(targets).join(diagnosis)

    def gather(
        self, votes: Iterable[Vote], bags: WholeBags, examinations: Examinations, shares: np.ndarray
    ) -> MemberScores:
        scores = np.zeros((*shares.shape, sum(len(Scores.of(each).outputs) for each in self.predicted)))
        novelty, attention = np.zeros(len(examinations)), np.zeros(len(examinations.cohort.recordings))
        for vote in votes:
            scores[vote.member, vote.case], share = vote.scores, shares[vote.member, vote.case]
            novelty[vote.case] += share * vote.novelty
            rows = bags.rows(vote.case)
            halves = np.tile(share * vote.attention / 2, 2)  # a pair of stills shares its clip's
            np.add.at(attention, [*rows, *map(bags.partner, rows)], halves)
        # The margin is for rounding in the examination that set the limit. NaN counts as unfamiliar.
        unfamiliar = ~(novelty <= 1 + 1e-4)
        if self.views:  # the head sees nothing of an examination that has none of them
            unfamiliar |= views_present(examinations, self.views) == 0
        columns = {"novelty": novelty, "unfamiliar": unfamiliar.astype(int)}
        return MemberScores(scores, columns, {"attention": _ranked(examinations.cohort, attention)})

    def adjust_pooled(self, pooled: np.ndarray) -> np.ndarray:
        """The diagnosis stays the product of the two heads, which a mean of its own log odds is not."""
        if not self.is_plain and (classes := len(self.classes)) > 2:
            lesion, subtype = pooled[:, :1], pooled[:, 1:classes]
            pooled[:, classes:] = np.hstack([1 - lesion, lesion * subtype])
        return pooled

    def decide(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Normal below τ, and otherwise the likeliest subtype. A flat head calls its likeliest class."""
        if self.is_plain:
            return predictions
        lesion = predictions[self.triage.call_column] == 1
        if self.classes:
            classes = np.array(self.classes)
            probability = predictions[self.diagnosis.score_columns].to_numpy()
            called = np.where(lesion, 1 + probability[:, 1:].argmax(axis=1), 0)
            if self.params.head == "flat":
                called = probability.argmax(axis=1)
            predictions = predictions.assign(**{self.diagnosis.call_column: classes[called]})
            lesion |= called > 0
        return predictions.assign(refer=(lesion | (predictions["unfamiliar"] == 1)).astype(int))

    def unusable(self, cohort: Cohort) -> pd.Series:
        return without_views(cohort.recordings, self.views)

    def input_warnings(self, examinations: Examinations) -> list[str]:
        warnings = list(view_warnings(examinations, self.views)) if self.views else []
        recordings = examinations.cohort.recordings
        if self.layout.get("expects_motion") and (lone := is_lone_still(recordings)).any():
            warnings.append(
                "The model learnt from motion, and sees none in a still that has no other of its view: "
                f"{first_few(recordings['path'][lone])}."
            )
        return warnings

    def prediction_warnings(self, predictions: pd.DataFrame) -> list[str]:
        unfamiliar = predictions["unfamiliar"] == 1
        if not unfamiliar.any():
            return []
        flagged = f"Unlike the training data: {unfamiliar.sum()} of {len(predictions)} examinations"
        if self.is_plain:
            return [f"{flagged}. Their scores may mean nothing: see the column `unfamiliar`."]
        below = (unfamiliar & (predictions[self.triage.call_column] == 0)).sum()
        return [
            f"{flagged}, {below} of them below the threshold. Their scores may mean nothing: see the columns "
            "`unfamiliar` and `refer`."
        ]


def _ranked(cohort: Cohort, attention: np.ndarray) -> pd.DataFrame:
    clips = cohort.recordings[["exam_id", "path", "view"]].assign(attention=attention)
    ranked = clips.sort_values(["exam_id", "attention"], ascending=[True, False], ignore_index=True)
    return ranked.assign(rank=ranked.groupby("exam_id").cumcount() + 1)
