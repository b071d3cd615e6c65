"""lung-mil as an export runs it: an examination at a time, through the graphs of `graphs.py`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from chordae.features.params import Preparation
from chordae.model.export import ExportedMethod, Graphs
from chordae.model.exported_features import encode_with_graph
from chordae.model.method import Examinations
from chordae.model.optional.explanations import MemberScores
from chordae_pipelines.lung_mil.inputs import bag_positions, clinical_matrix, mean_features, one_hot_sites
from chordae_pipelines.lung_mil.scoring import LungScoring, attention_tables

TUNED_ENCODER = "tuned_encoder"  # with a graph for each member


class ExportedLung(LungScoring, ExportedMethod):
    def preparer(self, graphs: Graphs, settings: Preparation) -> Callable[[Path], np.ndarray] | None:
        return partial(encode_with_graph, graphs, self.layout, settings) if self.width else None

    def explain(self, network: Graphs, examinations: Examinations, shares: np.ndarray) -> MemberScores:
        cases, _ = bag_positions(examinations)
        bags = [np.flatnonzero(cases == case) for case in range(len(examinations))]
        inputs = {}
        if self.width:
            features = (
                _tuned_features(network, examinations, len(shares))
                if self.tunes
                else mean_features(examinations)
            )
            sites = one_hot_sites(examinations, self.sites)
            inputs = {"features": [features[bag] for bag in bags], "sites": [sites[bag] for bag in bags]}
        if self.levels:
            inputs["clinical"] = list(clinical_matrix(examinations.cohort.examinations, self.levels))
        results = [
            network.run("model", **{name: values[case] for name, values in inputs.items()})
            for case in range(len(examinations))
        ]
        tables = {}
        if "attention" in results[0]:
            attention = np.zeros(len(cases))
            attention[np.concatenate(bags)] = np.concatenate([each["attention"] for each in results])
            tables = attention_tables(examinations, attention)
        return MemberScores(np.stack([each["scores"] for each in results], axis=1), tables=tables)


def _tuned_features(graphs: Graphs, examinations: Examinations, members: int) -> np.ndarray:
    """(recordings, members, width)"""

    def mean_of(member: int, stored: np.ndarray) -> np.ndarray:
        name = f"{TUNED_ENCODER}-{member}"
        return np.mean(
            [graphs.run(name, stored=np.array(each[None]))["features"][0] for each in stored], axis=0
        )

    arrays = (examinations.arrays[sha256] for sha256 in examinations.cohort.recordings["sha256"])
    return np.array([[mean_of(member, stored) for member in range(members)] for stored in arrays])
