import math
import threading
import time
from pathlib import Path

import pytest
import torch
from torch import nn

from chordae.core.errors import InputError
from chordae.encoders.encoder import Encoder, Network, Preprocessing
from chordae.encoders.front import front_of
from chordae.features.encoding import repeatable
from chordae.features.encoding_threads import map_in_threads

SOURCES = {str(number): Path(str(number)) for number in range(60)}


class Meeting(Network):
    """Two calls are inside it at once."""

    architecture: dict = {}  # noqa: RUF012
    barrier = threading.Barrier(2, timeout=30)

    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Linear(1, 1), nn.Linear(1, 1)

    def forward(self, x):
        self.barrier.wait()
        return self.last(self.first(x))


@pytest.fixture
def encoder():
    return Encoder(Meeting().requires_grad_(False), Preprocessing((0,), (1,), "nearest"), "")


def test_a_network_that_is_cut_short_by_a_hook_gives_each_thread_its_own_result(encoder):
    def function_of(own):
        return lambda source, path: own.model(torch.tensor([float(source)]))

    results = dict(map_in_threads(function_of, front_of(encoder, 1), dict(SOURCES), 2, math.inf))
    assert results == {source: encoder.model.first(torch.tensor([float(source)])) for source in SOURCES}


def test_each_runs_on_one_thread_of_torch_and_its_settings_are_put_back(encoder):
    def settings(*_):
        return torch.get_num_threads(), torch.backends.cudnn.deterministic

    before = settings()
    results = map_in_threads(lambda _: repeatable()(settings), encoder, dict(SOURCES), 3, math.inf)
    assert {result for _, result in results} == {(1, True)}
    assert settings() == before


def test_threads_that_only_wait_leave_the_rest_to_processes(encoder):
    left = dict(SOURCES)
    done = dict(map_in_threads(lambda _: lambda *_: time.sleep(0.01), encoder, left, 2, 0.001))
    assert done
    assert left
    assert sorted([*done, *left]) == sorted(SOURCES)


def test_an_error_stops_the_work(encoder):
    def refuse(source, path):
        raise InputError("no")

    left = dict(SOURCES)
    with pytest.raises(InputError):
        list(map_in_threads(lambda _: refuse, encoder, left, 2, math.inf))
    assert left
