"""The parts of `probed`."""

import hashlib
import uuid
from dataclasses import dataclass, replace

from probed import PROBE
from torch import distributed

from chordae.model.frozen_features import FROZEN_FEATURES
from chordae_pipelines.lung_mil.method import LungMethod
from chordae_store import Store


@dataclass(frozen=True)
class _Noting:
    store: Store

    def intact(self, key):
        return self.store.intact(key)

    def put(self, key, array, about):
        PROBE.note("encoded", key)
        self.store.put(key, array, about)


def _store(sources, names, preparation, store):
    return FROZEN_FEATURES.store(sources, names, preparation, _Noting(store))


FEATURES = replace(FROZEN_FEATURES, store=_store)


class Method(LungMethod):
    def adapt(self, network, member, inputs, examinations, cases):
        super().adapt(
            network, member, LungMethod(self.params, self.layout).inputs(examinations), examinations, cases
        )

    def inputs(self, examinations):
        inputs, started = super().inputs(examinations), []

        def noting(cases, draws=None):
            if draws is not None and distributed.is_initialized():
                PROBE.note("step", hashlib.sha256(draws.tobytes()).hexdigest())  # one worker's share of it
            elif draws is not None and not started:
                started.append(True)
                PROBE.note("trial", uuid.uuid4().hex)
            return inputs(cases, draws)

        return noting

    def explain(self, network, examinations, shares):
        PROBE.note("scored", uuid.uuid4().hex)
        return super().explain(network, examinations, shares)
