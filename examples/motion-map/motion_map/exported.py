from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from chordae.features.params import Preparation
from chordae.model.export import ExportedMethod, Graphs
from chordae.model.method import Examinations
from chordae.model.optional.explanations import MemberScores
from motion_map.maps import motion_map


class ExportedMotion(ExportedMethod):
    def preparer(self, graphs: Graphs, settings: Preparation) -> Callable[[Path], np.ndarray]:
        return partial(motion_map, preparation=settings)

    def explain(self, graphs: Graphs, examinations: Examinations, shares: np.ndarray) -> MemberScores:
        cohort = examinations.cohort
        bags = cohort.recordings.groupby("exam_id")["sha256"].agg(list)[cohort.examinations["exam_id"]]
        maps = (np.stack([examinations.arrays[sha256] for sha256 in bag]) for bag in bags)
        return MemberScores(np.hstack([graphs.run("model", maps=each)["scores"] for each in maps]))
