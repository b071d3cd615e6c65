"""Runs a trained network over examinations."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from chordae.core.torch_threads import torch_threads
from chordae.model.lending import on_best_device, on_device
from chordae.model.method import Examinations, Method
from chordae.model.optional.explanations import Explains, MemberScores


def score_members(
    method: Method, network: Any, examinations: Examinations, shares: np.ndarray
) -> MemberScores:
    """`shares` is (members, cases): each member's weight in each examination's score."""
    if isinstance(method, Explains):
        return method.explain(network, examinations, shares)
    return MemberScores(score_in_batches(method, network, examinations, len(shares)))


def score_in_batches(method: Method, network: Any, examinations: Examinations, members: int) -> np.ndarray:
    """(members, cases, outputs)"""
    import torch  # late, since an exported model scores through this module with none

    inputs, everyone = method.inputs(examinations), np.arange(len(examinations))
    chunks = np.split(everyone, everyone[method.cases_at_once :: method.cases_at_once])
    threads = torch_threads(1) if method.is_light and len(examinations) == 1 else nullcontext()
    with torch.no_grad(), on_best_device(network), threads:
        scores = [network(on_device(inputs(np.tile(cases, (members, 1))))).scores for cases in chunks]
    return torch.cat(scores, dim=1).cpu().double().numpy()
