"""The released EchoNext-Mini checkpoint, as a whole model."""

from pathlib import Path

import torch

from chordae.model.ensemble import Ensemble
from chordae.model.imported import Imported, load_checkpoint
from chordae.model.method import with_targets
from chordae.model.recipe import Recipe, Training
from chordae.model.separate_members import SeparateMembers
from chordae.tasks.data import Data
from chordae_pipelines.ecg_shd import constants
from chordae_pipelines.ecg_shd.eligibility import RULES
from chordae_pipelines.ecg_shd.member import EcgModel
from chordae_pipelines.ecg_shd.method import EcgMethod
from chordae_pipelines.ecg_shd.params import EcgParams, Preparation
from chordae_pipelines.ecg_shd.tabular import FEATURES

RELEASED = EcgParams(tabular=FEATURES, exclude=tuple(RULES))


def import_checkpoint(path: Path) -> Imported:
    labels = tuple(constants.TRAINING_PREVALENCE)
    covariates = RELEASED.covariates(Data(labels=labels))
    data = Data(dataset="echonext", labels=labels, unknown_labels=True, covariates=covariates)
    method = EcgMethod(RELEASED, with_targets({}, EcgMethod, data))
    member = EcgModel(RELEASED, method.joint_loss)
    load_checkpoint(member.network, path, under="model")
    member.waveform.assign(
        lower=constants.LEAD_LOWER,
        upper=constants.LEAD_UPPER,
        mean=constants.LEAD_MEAN,
        scale=constants.LEAD_SCALE,
    )
    member.tabular.assign(
        mean=constants.FEATURE_MEAN, scale=constants.FEATURE_SCALE, median=constants.FEATURE_SCALED_MEDIAN
    )
    member.prevalence.copy_(torch.tensor(list(constants.TRAINING_PREVALENCE.values())))
    ensemble = Ensemble(
        Recipe(RELEASED, Training()), [0], method, SeparateMembers(lambda: member, [0]).eval()
    )
    return Imported(data, Preparation(), ensemble, {name: name != "sex" for name in covariates})
