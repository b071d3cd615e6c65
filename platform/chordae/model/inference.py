"""Runs a trained network over examinations."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from chordae.core.device import chosen_device
from chordae.model.method import Examinations, Method
from chordae.model.optional.explanations import Explains, MemberScores

if TYPE_CHECKING:  # an exported model scores through this module, with no torch
    from torch import nn

Network = TypeVar("Network", bound="nn.Module")


def score_members(
    method: Method, network: Any, examinations: Examinations, shares: np.ndarray
) -> MemberScores:
    """`shares` is (members, cases): each member's weight in each examination's score."""
    if isinstance(method, Explains):
        return method.explain(network, examinations, shares)
    return MemberScores(score_in_batches(method, network, examinations, len(shares)))


def score_in_batches(method: Method, network: Any, examinations: Examinations, members: int) -> np.ndarray:
    """(members, cases, outputs)"""
    import torch

    inputs, everyone = method.inputs(examinations), np.arange(len(examinations))
    chunks = np.split(everyone, everyone[method.cases_at_once :: method.cases_at_once])
    with torch.no_grad():
        scores = [network(inputs(np.tile(cases, (members, 1)))).scores for cases in chunks]
    return torch.cat(scores, dim=1).double().numpy()


@contextmanager
def on_best_device(network: Network) -> Iterator[Network]:
    """Lends a network to the GPU, where there is one."""
    try:
        yield network.to(chosen_device()).eval()
    finally:
        network.cpu()
