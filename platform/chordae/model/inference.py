"""Runs a trained network over examinations."""

from typing import Any

import numpy as np

from chordae.model.method import Examinations, Method
from chordae.model.optional.explanations import MemberScores


def score_members(
    method: Method, network: Any, examinations: Examinations, shares: np.ndarray
) -> MemberScores:
    """`shares` is (members, cases): each member's weight in each examination's score."""
    scores = method.score(network, examinations, shares)
    assert scores.members is not None
    return MemberScores(scores.members, scores.columns, scores.tables)
