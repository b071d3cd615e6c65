"""Each pipeline's networks on another device: `meta` anywhere, and a GPU where there is one."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch

from chordae.cluster.session import ray_session
from chordae.model.ensemble import Ensemble
from chordae.model.lending import keeping_on_device
from chordae.model.method import Pictures
from chordae.model.recipe import Recipe, Training
from chordae.tasks.binary.scores import BinaryScores
from chordae.training.distributed import finished_training, train_on_ray
from chordae.training.engine import LocalEngine
from chordae.training.members import epoch_batches
from chordae.training.plan import TrainingPlan
from chordae.training.prefetch import prefetched
from chordae.training.search.optuna_search import search
from chordae.training.search.params import Search
from chordae.training.search.resources import TrialResources
from chordae.training.search.space import Choice
from chordae_pipelines.ecg_shd.method import EcgMethod
from chordae_pipelines.ecg_shd.params import EcgParams
from chordae_pipelines.echo_seg.method import SegMethod
from chordae_pipelines.echo_seg.synthetic.cohort import synthesise
from support import bags, echo
from support.phantoms import examinations_in, tiny

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
SHORT = {"epochs": 2, "batch_size": 4, "fold_models": 2, "clip_norm": 1.0, "weight_averaging": 0.2}


def ecgs(_, **model):
    cohort = bags.bag_cohort(24)
    table, rng = cohort.cohort.examinations.assign(age=np.arange(24) + 40.0), np.random.default_rng(0)
    arrays = {exam: rng.normal(size=(12, 2500)).astype(np.float32) for exam in table["exam_id"]}
    recordings = table[["exam_id"]].assign(sha256=table["exam_id"])
    cohort = replace(cohort, cohort=replace(cohort.cohort, examinations=table, recordings=recordings))
    params = EcgParams(width=4, blocks=(1, 1, 1, 1), dropout=0, tabular=("age",), **model)
    return TrainingPlan.of(EcgMethod, Recipe(params, Training(**SHORT)), replace(cohort, arrays=arrays))


def masks(folder, **model):
    synthesise(folder, patients=8)
    return TrainingPlan.of(
        SegMethod, Recipe(tiny(rotation=9, **model), Training(**SHORT)), examinations_in(folder)
    )


def clips(_, **model):
    return echo.problem(echo.noise_cohort([2, 3] * 8, shape=(5, 32, 32, 3)), model, **SHORT)


PLANS = {
    "lung-mil": lambda _: bags.problem(bags.bag_cohort(24), {"inputs": "early", "select": 2}, **SHORT),
    "ecg-shd": ecgs,
    "ecg-shd, compact": lambda _: ecgs(_, architecture="compact", crop_seconds=2.5, lead_gain=0.2),
    "echo-hmil": lambda _: clips(_, checkpointing=True, clips_at_once=2),
    "echo-hmil, swin": lambda _: clips(_, backbone="swin3d_t"),
    "echo-seg, u-net": lambda folder: masks(folder, network="u-net"),
    "echo-seg": masks,
}


@pytest.mark.parametrize("name", ["ecg-shd, compact", "echo-seg, u-net"])
def test_a_step_uses_no_tensor_of_the_hosts(name, tmp_path, monkeypatch):
    """Other networks select by a mask's values, which `meta` does not have."""
    monkeypatch.setattr("chordae.training.engine.chosen_device", lambda: "meta")
    monkeypatch.setattr("torch.autocast", lambda *_, **__: nullcontext())  # which knows no `meta`
    plan = PLANS[name](tmp_path)
    network, inputs = plan.start()
    engine, (cases, draws) = LocalEngine(network, plan.settings), epoch_batches(plan.members, 0, 4)
    (batch,) = prefetched(inputs, [(cases[0], draws[0])], engine.device)
    engine.forward(batch).loss.sum().backward()
    assert {tensor.device.type for tensor in (*batch.values(), *(p.grad for p in network.parameters()))} == {
        "meta"
    }


@pytest.mark.parametrize(("frames", "kernel", "stride"), [(2, 3, 1), (4, 5, 2), (7, 7, 2), (8, 3, 1)])
def test_a_short_clips_gradients_are_right(frames, kernel, stride):
    torch.manual_seed(0)
    layer = torch.nn.Conv3d(16, 16, (kernel, 1, 1), (stride, 1, 1), (kernel // 2, 0, 0))
    clip = torch.randn(2, 16, frames, 5, 5)
    (exact,) = torch.autograd.grad(layer.double()(clip.double()).square().sum(), layer.weight)
    LocalEngine(layer.float(), Training())
    for in_bf16, tolerance in ((False, 1e-5), (True, 0.02)):
        with torch.autocast("cpu", enabled=in_bf16):
            (gradient,) = torch.autograd.grad(layer(clip).float().square().sum(), layer.weight)
        assert (gradient - exact).norm() < tolerance * exact.norm()


@needs_gpu
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("name", PLANS)
def test_what_a_gpu_trains_scores_the_same_on_a_cpu(name, precision, tmp_path, monkeypatch):
    plan = PLANS[name](tmp_path)
    plan = replace(plan, settings=plan.settings.model_copy(update={"precision": precision}))
    monkeypatch.setenv("CHORDAE_DEVICE", "cuda")
    network, folds = plan.method.network([0, 1]).eval(), [member.fold for member in plan.members]
    network.load_state_dict(bags.trained(plan).weights)
    plan.conclude(network)
    ensemble, devices = Ensemble(Recipe(plan.method.params, plan.settings), folds, plan.method, network), []
    table = plan.development.cohort.examinations.assign(fold=np.nan)
    unseen = replace(plan.development, cohort=replace(plan.development.cohort, examinations=table))
    with keeping_on_device():
        for pictures in (None, Pictures(tmp_path, "", tmp_path, None) if "hmil" in name else None):
            on_gpu = ensemble.predict(unseen, pictures)[0]
            devices.append(next(network.parameters()).device.type)
    assert [*devices, next(network.parameters()).device.type] == ["cuda", "cuda", "cpu"]
    monkeypatch.setenv("CHORDAE_DEVICE", "cpu")
    on_cpu = ensemble.predict(unseen)[0].select_dtypes("number")
    # One pixel of a phantom's mask is 1% of its area.
    np.testing.assert_allclose(
        on_gpu[on_cpu.columns], on_cpu, atol=1e-4, rtol=0.02 if "seg" in name else 1e-3
    )


@needs_gpu
class TestOnRay:
    @pytest.fixture(scope="class", autouse=True)
    def _ray_with_a_gpu(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CHORDAE_DEVICE", "cuda")
            with ray_session():
                yield

    def test_every_stage_of_zero_matches_one_process(self, tmp_path):
        settings = [{"zero_stage": stage} for stage in range(4)] + [{"in_turn": True, "zero_stage": 3}]
        settings += [{"zero_stage": 2, "offload": "optimiser"}, {"zero_stage": 3, "offload": "all"}]
        plans = {
            tmp_path / str(at): bags.problem(bags.bag_cohort(), **SHORT | own)
            for at, own in enumerate(settings)
        }
        train_on_ray(plans, print)
        expected = bags.trained(bags.problem(bags.bag_cohort(), **SHORT))
        for folder in plans:
            torch.testing.assert_close(finished_training(folder).weights, expected.weights, atol=1e-4, rtol=0)

    @pytest.mark.parametrize("zero_stage", [1, 3])
    def test_every_network_learns_in_bf16_as_in_one_process(self, zero_stage, tmp_path):
        plans = {}
        for name, make in PLANS.items():
            (folder := tmp_path / name).mkdir()
            plan, changes = (
                make(folder),
                {"precision": "bf16", "zero_stage": zero_stage, "learning_rate": 1e-4},
            )
            plans[folder / "run"] = replace(plan, settings=plan.settings.model_copy(update=changes))
        train_on_ray(plans, print)
        for folder, plan in plans.items():
            ours, alone = (state.curves[-1] for state in (finished_training(folder), bags.trained(plan)))
            assert ours["training_loss"] == pytest.approx(alone["training_loss"], rel=0.1), folder

    @pytest.mark.parametrize("in_turn", [False, True])
    def test_a_search_gets_the_gpu(self, in_turn, tmp_path):
        plan = bags.problem(bags.bag_cohort(), in_turn=in_turn)

        class OnGpu(type(plan.method)):
            def inputs(self, examinations):
                assert torch.cuda.is_available()
                return super().inputs(examinations)

        plan = replace(plan, method=OnGpu(plan.method.params, plan.method.layout))
        space, resources = {"rate": Choice((1,))}, TrialResources().fitted_to([plan])
        (trial,) = search(
            lambda _: plan, space, Search(trials=1), BinaryScores.goal, resources, tmp_path / "run"
        )
        assert trial.curves == [pytest.approx(epoch, abs=1e-4) for epoch in bags.trained(plan).curves]
