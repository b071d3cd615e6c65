from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from chordae.core.errors import InputError
from chordae.model.classifier import Classifier
from chordae.model.ensemble import Ensemble
from chordae.model.recipe import Recipe, Training
from chordae.model.start_record import START, StartRecord
from chordae.model.warm_start import Source
from chordae.pipeline import ModelParams
from chordae.tasks.data import Data
from chordae.training.in_process import train_in_process
from chordae.training.members import HELD_OUT, Role
from chordae.training.plan import TrainingPlan
from chordae.training.search import outer_folds
from chordae.training.warm_plan import warm_plan
from support import bags
from support.nested import outer_plans

COHORT = bags.bag_cohort(36)
TABLE = COHORT.cohort.examinations
HEAD = ["module.extra", "module.out", "module.temperature"]


class Net(nn.Module):
    """A user's own: two linear layers give the logits, and neither is the last to be defined or called."""

    def __init__(self, outputs, depth=2):
        super().__init__()
        self.out, self.extra = nn.Linear(6, outputs), nn.Linear(6, outputs)
        self.temperature = nn.Parameter(torch.ones(1))
        self.body = nn.Sequential(
            nn.Linear(12, 6), nn.BatchNorm1d(6), *(nn.Linear(6, 6) for _ in range(depth))
        )
        self.centre = nn.Buffer(torch.zeros(12))

    def forward(self, arrays, mask):
        features = self.body(arrays[:, 0, 0] - self.centre)
        return (self.out(features) + self.extra(features.relu())) / self.temperature


class Own(Classifier):
    def module(self, outputs):
        return Net(outputs)

    def adapt(self, network, member, inputs, examinations, cases):
        module = network.members[member].module
        module.centre.copy_(inputs(cases[None])["arrays"][0, :, 0, 0].mean(dim=0))
        module.body.load_state_dict(Net(1).body.state_dict())  # as pretrained weights are

    def describe(self):
        return "A test's."


def own_plan(values, kind="binary", classes=(), name="y", cohort=COHORT):
    data = Data(labels=(name,), tasks={name: kind}, classes={name: classes} if classes else {})
    cases = replace(bags.with_table(cohort, **{name: values}), data=data)
    return TrainingPlan.of(Own, Recipe(ModelParams(), Training(epochs=1, batch_size=8, fold_models=1)), cases)


def source_of(plan):
    network = plan.method.network(range(len(plan.members)))
    network.load_state_dict(bags.trained(plan).weights)
    recipe, folds = Recipe(plan.method.params, plan.settings), [member.fold for member in plan.members]
    return Source.of_model("old/1", "", Ensemble(recipe, folds, plan.method, network), plan.development.data)


def started(plan, source):
    warm = warm_plan(plan, source, HELD_OUT)
    return warm.start()[0].state_dict(), StartRecord(**warm.method.layout[START])


SIZES = np.array(["small", "medium", "large"])[np.arange(36) // 3 % 3]
LABELS = {
    "binary": {"values": TABLE["sick"]},
    "another name": {"values": TABLE["sick"], "name": "z"},
    "years": {"values": 60 + 15 * TABLE["noise"], "kind": "number"},
    "years, elsewhere": {"values": 55 + 17 * TABLE["noise"], "kind": "number"},
    "months": {"values": 12 * (60 + 15 * TABLE["noise"]), "kind": "number"},
    "classes": {"values": SIZES, "kind": "classes", "classes": ("small", "medium", "large")},
    "reordered": {"values": SIZES, "kind": "classes", "classes": ("large", "medium", "small")},
}


@pytest.mark.parametrize(
    ("before", "after", "keeps_head"),
    [
        ("binary", "binary", True),
        ("years", "years, elsewhere", True),
        ("binary", "another name", False),
        ("binary", "years", False),
        ("binary", "classes", False),
        ("years", "months", False),
        ("classes", "reordered", False),
    ],
)
def test_the_head_is_kept_only_for_the_same_label_and_adapt_fits_its_own(before, after, keeps_head):
    source = source_of(own_plan(**LABELS[before]))
    plan = own_plan(**LABELS[after], cohort=bags.bag_cohort(36, seed=1))
    (state, record), cold = started(plan, source), plan.start()[0].state_dict()
    for name, tensor in state.items():
        is_new = "centre" in name or not (keeps_head or ".body." in name)
        if "num_batches" not in name:
            assert torch.equal(tensor, (cold if is_new else source.weights)[name]), name
    assert record.new == ([] if keeps_head else HEAD)
    assert ("The head is new" in str(record)) != keeps_head


def test_a_kept_head_begins_with_its_sources_estimates_where_the_mean_differs():
    source, logits = source_of(own_plan(**LABELS["years"])), torch.tensor([[-1.0], [2.0]])
    theirs = source.method.joint_loss.scores(logits)
    warm, rescaled = (
        warm_plan(own_plan(**LABELS[n]), source, HELD_OUT) for n in ("years, elsewhere", "months")
    )
    assert torch.equal(warm.method.joint_loss.scores(logits), theirs)
    torch.testing.assert_close(rescaled.method.joint_loss.scores(logits), 12 * theirs)


def checkpoint(folder, content, name="weights.pt"):
    (save_file if name.endswith("safetensors") else torch.save)(content, folder / name)
    return Source.of_checkpoint("the file", "", folder / name)


def with_prefix(prefix, module):
    return {prefix + name: tensor for name, tensor in module.state_dict().items()}


@pytest.mark.parametrize(
    "content",
    [
        lambda net: net.state_dict(),
        lambda net: {"epoch": 3, "state_dict": with_prefix("module.", net)},
        lambda net: with_prefix("members.0.module.", net) | with_prefix("members.1.module.", Net(5)),
        lambda net: with_prefix("encoder.", net.body),
        lambda net: net.body.state_dict() | with_prefix("fc.", nn.Linear(6, 1000)),
    ],
    ids=["plain", "a trainer's", "an ensemble", "an encoder", "with another head"],
)
def test_a_checkpoint_finds_its_place_and_never_gives_a_head(content, tmp_path):
    theirs = Net(1)
    state, record = started(own_plan(TABLE["sick"]), checkpoint(tmp_path, content(theirs)))
    assert torch.equal(state["members.0.module.body.3.weight"], theirs.body[3].weight)
    assert record.new == HEAD


class Harmless:
    pass


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (Net(1, depth=1).state_dict(), "missing module.body.3.bias"),
        (Net(1, depth=3).state_dict(), "unexpected body.4.bias"),
        (Net(1).state_dict() | {"body.0.weight": torch.zeros(6, 3)}, "misshapen module.body.0.weight"),
        (Net(1).state_dict() | {"body.2.bias": torch.full((6,), torch.nan)}, "not finite module.body.2.bias"),
        ({"state_dict": Net(1).state_dict(), "options": Harmless()}, "not safe to load"),
        ({"epoch": 3}, "no state dict"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(content, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        started(own_plan(TABLE["sick"]), checkpoint(tmp_path, content))


@pytest.fixture(scope="module")
def champion():
    """Three folds with two seeds each, in one stacked network."""
    source = source_of(bags.problem(COHORT, epochs=1, seeds=(0, 1)))
    return replace(source, seen={at: frozenset(TABLE["patient_id"][TABLE["fold"] != at]) for at in range(3)})


def test_each_member_continues_from_the_one_that_never_saw_its_fold(champion):
    state, record = started(bags.problem(COHORT, seeds=(5, 6)), champion)
    torch.testing.assert_close(state, champion.weights, rtol=0, atol=0)
    assert record.origins == [0, 0, 1, 1, 2, 2]
    renumbered = bags.with_table(COHORT, fold=(TABLE["fold"] + 1) % 3)
    assert started(bags.problem(renumbered), champion)[1].origins == [2, 0, 1]


def test_one_patient_in_another_fold_is_refused(champion):
    moved = bags.with_table(COHORT, fold=TABLE["fold"].mask(TABLE.index == 0, 1))
    with pytest.raises(InputError, match="development fold 1, 1 or more"):
        started(bags.problem(moved), champion)


def test_other_sites_renew_their_embedding_and_a_stacked_file_loads(champion, tmp_path):
    recordings = COHORT.cohort.recordings
    cohort = replace(COHORT.cohort, recordings=recordings.assign(view="x" + recordings["view"]))
    plan = bags.problem(replace(COHORT, cohort=cohort))
    state, record = started(plan, champion)
    assert record.new == ["images.site_embedding"]
    assert not state["images.site_embedding.weight"].any()
    record = started(plan, checkpoint(tmp_path, dict(champion.weights), "copy.safetensors"))[1]
    assert record.new == ["images.classifier", "images.site_embedding"]


def test_outer_folds_that_train_together_start_warm_as_if_alone(champion):
    elsewhere, recipe = replace(champion, seen={}), bags.recipe(epochs=1)
    cold = outer_plans(COHORT, recipe)
    plans = {fold: warm_plan(plan, elsewhere, Role(fold)) for fold, plan in cold.items()}
    found = dict(outer_folds.last_figures(plans, bags.problem(COHORT), train_in_process))
    for fold, plan in plans.items():
        alone = bags.trained(plan).curves[-1]
        assert found[fold] == pytest.approx({name: alone[name] for name in found[fold]}, abs=1e-5)
    assert found != dict(outer_folds.last_figures(cold, bags.problem(COHORT), train_in_process))
