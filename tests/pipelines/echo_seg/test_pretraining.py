from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from scipy import fft

from chordae.model.recipe import Recipe, Training
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae_pipelines.echo_seg.corruptions import corrupt, frequencies
from chordae_pipelines.echo_seg.method import SegMethod
from chordae_pipelines.echo_seg.params import PretrainParams, Task
from chordae_pipelines.echo_seg.pretraining import Restoration, Restorer
from support.phantoms import tiny

SETTINGS = Training(epochs=5, batch_size=2, learning_rate=3e-3, fold_models=1)


def task(name="frequency", **settings):
    return PretrainParams(frames=2, **settings).task(tiny(pretraining=name))


def test_noise_stays_in_its_band_and_falls_as_one_over_the_frequency():
    frame, params = np.random.default_rng(0).random((64, 64)), task(band=(0.4, 0.4), noise=0.3)
    corrupted, band = corrupt(frame, params, np.random.default_rng(1))
    added = fft.dctn(corrupted - frame, norm="ortho")
    assert abs(added[~band]).max() < 1e-9
    for part in np.array_split((added * frequencies(64))[band][np.argsort(frequencies(64)[band])], 2):
        assert part.std() == pytest.approx(0.3, rel=0.15)


def test_the_loss_is_equation_2(phantoms):
    batch = {name: own[0] for name, own in Restoration(task(), {}).inputs(phantoms)(np.array([[0]])).items()}
    restorer = Restorer(task()).eval()
    with torch.no_grad():
        restored, loss = (
            restorer.linear(restorer.encoder(batch["corrupted"][0][:, None])[-1]),
            restorer(batch).loss,
        )
    spectra = (
        fft.dctn(each.numpy(), axes=(1, 2), norm="ortho") for each in (restored[:, 0], batch["clean"][0])
    )
    errors = abs(np.subtract(*spectra))
    assert loss.item() == pytest.approx(
        np.mean([own[band > 0].mean() for own, band in zip(errors, batch["band"][0], strict=True)]), 1e-4
    )


@pytest.mark.parametrize("name", get_args(Task))
def test_each_task_lowers_its_loss_on_held_out_frames(phantoms, name):
    *_, last = train_in_process(TrainingPlan.of(Restoration, Recipe(task(name), SETTINGS), phantoms))
    assert last.curves[-1]["held_out_loss"] < 0.95 * last.curves[0]["held_out_loss"]


def test_held_out_patients_leave_no_trace_in_the_encoder_that_segmentation_starts_from(phantoms):
    def pretrained(examinations):
        recipe = Recipe(task(), SETTINGS.model_copy(update={"epochs": 1, "patience": 1}))
        return next(train_in_process(TrainingPlan.of(Restoration, recipe, examinations))).weights

    held_out = phantoms.cohort.where(phantoms.cohort.examinations["fold"] < 2).recordings["sha256"]
    weights = pretrained(phantoms)
    altered = replace(
        phantoms, arrays=phantoms.arrays | {key: 255 - phantoms.arrays[key] for key in held_out}
    )
    torch.testing.assert_close(pretrained(altered), weights, rtol=0, atol=0)

    start = replace(phantoms, pretrained={name: tensor.numpy() for name, tensor in weights.items()})
    network, _ = TrainingPlan.of(SegMethod, Recipe(tiny(pretraining="frequency"), SETTINGS), start).start()
    for name, tensor in network.members[0].network.encoder.state_dict().items():
        assert torch.equal(tensor, weights[f"members.0.encoder.{name}"])
