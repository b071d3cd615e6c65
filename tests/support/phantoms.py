"""Segmentation phantoms in memory, and a network small enough to train in seconds."""

from chordae.cohort.cohort import Cohort
from chordae.cohort.manifest import read_manifest
from chordae.model.method import Examinations
from chordae.tasks.data import Data
from chordae.tasks.manifest import examine_manifest
from chordae_pipelines.echo_seg.grey_frames import decode
from chordae_pipelines.echo_seg.params import Preparation, SegParams

DATA = Data(labels=(), masks={})
TINY = {
    "widths": (16, 16, 32, 32),
    "depths": (1, 1, 1, 1),
    "kernels": (5, 5, 3, 3),
    "focus_depths": (1, 1),
    "focus_kernels": (3, 5),
    "expansion": 1,
    "unet_widths": (8, 16, 32),
    "frames": 4,
    "flip": 0,
}


def tiny(**changes):
    return SegParams(**TINY | {"pretraining": "none"} | changes)


def cohort_in(table, folder, data=DATA):
    return Cohort.of(examine_manifest(table, folder, data, (), labels_required=False))


def examinations_in(folder, folds=4):
    cohort = cohort_in(read_manifest(folder), folder)
    cohort.examinations["fold"] = cohort.examinations.index % folds
    arrays = {sha256: decode(path, Preparation(size=64)) for sha256, path in cohort.sources(folder).items()}
    return Examinations(cohort, arrays, DATA)
