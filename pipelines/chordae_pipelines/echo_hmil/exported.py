"""echo-hmil as an export runs it: a clip at a time, and then the examination. `graphs.py` has the graphs."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from chordae.features.params import Preparation
from chordae.features.sampling import decode_clip
from chordae.model.export import ExportedMethod, Graphs
from chordae.model.exported_features import encode_with_graph
from chordae.model.memory_mapping import stack_on_disk
from chordae.model.method import Examinations
from chordae.model.optional.explanations import MemberScores
from chordae_pipelines.echo_hmil.scoring import EchoScoring, Vote
from chordae_pipelines.echo_hmil.whole_bags import WholeBags


class ExportedEcho(EchoScoring, ExportedMethod):
    def preparer(self, graphs: Graphs, settings: Preparation) -> Callable[[Path], np.ndarray]:
        if self.params.reads_pixels:
            return lambda path: stack_on_disk(decode_clip(path, settings))
        return partial(encode_with_graph, graphs, self.layout, settings)

    def explain(self, network: Graphs, examinations: Examinations, shares: np.ndarray) -> MemberScores:
        bags = WholeBags(examinations, self.params, self.views)

        def votes() -> Iterator[Vote]:
            for member, case in np.ndindex(shares.shape):
                rows = bags.rows(case)
                clips = [self._encode(network, member, bags.clip(row)) for row in rows]
                bag = {name: np.stack([clip[name] for clip in clips]) for name in clips[0]}
                yield Vote(member, case, **network.run(f"model-{member}", views=bags.places[rows], **bag))

        return self.gather(votes(), bags, examinations, shares)

    def _encode(self, network: Graphs, member: int, clip: np.ndarray) -> dict[str, np.ndarray]:
        if self.params.reads_features:
            return {"features": clip}
        return network.run(f"clip-{member}", **{"pixels" if self.params.reads_pixels else "instances": clip})
