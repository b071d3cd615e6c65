"""The network against the paper's equations, written out one examination at a time."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, softmax
from sklearn.utils.class_weight import compute_class_weight

from chordae.cohort.cohort import Cohort
from chordae.tasks.data import Data
from chordae.tasks.outputs import output_names
from chordae.training.in_process import train_in_process
from chordae_pipelines.echo_hmil.clip_encoders import StoredFeatures
from chordae_pipelines.echo_hmil.model import EchoHMIL
from chordae_pipelines.echo_hmil.novelty import Novelty
from support.echo import CLASSES, before_the_last_layer, noise_cohort, params, problem, untrained

COUNTS = [8, 5, 7, 3]


def feature_batch():
    torch.manual_seed(0)
    present = torch.arange(5) < torch.tensor([[1], [5], [3], [2]])
    return {"clips": torch.randn(4, 5, 6), "present": present, "diagnosis": torch.arange(4)}


def on_features(**changes):
    network = EchoHMIL(params(backbone="stored", **changes), CLASSES, StoredFeatures(6))
    network.counts.copy_(torch.tensor(COUNTS))
    return network, {name: tensor.numpy() for name, tensor in network.state_dict().items()}


def weights_by_sklearn(labels):
    return compute_class_weight("balanced", classes=np.unique(labels), y=labels)


def test_probabilities_and_loss_follow_the_equations():
    batch, (network, w) = feature_batch(), on_features(subtype_weight=2.0)
    output, labels = network(batch), np.repeat(range(4), COUNTS)
    for case in range(4):
        z = batch["clips"][case][batch["present"][case]].numpy()
        scores = np.tanh(z @ w["pooling.V.weight"].T + w["pooling.V.bias"]) @ w["pooling.w.weight"][0]
        h = softmax(scores) @ z
        lesion = expit(w["heads.W_b.weight"] @ h + w["heads.W_b.bias"])[0]
        subtype = softmax(w["heads.W_s.weight"] @ h + w["heads.W_s.bias"])
        loss = -weights_by_sklearn(labels > 0)[int(case > 0)] * np.log(lesion if case else 1 - lesion)
        if case:
            loss -= 2.0 * weights_by_sklearn(labels[labels > 0])[case - 1] * np.log(subtype[case - 1])
        expected = [lesion, *subtype, 1 - lesion, *(lesion * subtype)]
        assert output.scores[case].tolist() == pytest.approx(expected, abs=1e-6)
        assert output.loss[case].item() == pytest.approx(loss, rel=1e-5)


def test_the_flat_head_is_one_softmax_over_the_mean_clip():
    batch, (network, w) = feature_batch(), on_features(head="flat", pooling="mean")
    output, weights = network(batch), weights_by_sklearn(np.repeat(range(4), COUNTS))
    for case in range(4):
        h = batch["clips"][case][batch["present"][case]].numpy().mean(axis=0)
        expected = softmax(w["heads.W.weight"] @ h + w["heads.W.bias"])
        assert output.scores[case, 4:].tolist() == pytest.approx(expected, abs=1e-6)
        assert output.loss[case].item() == pytest.approx(-weights[case] * np.log(expected[case]), rel=1e-5)


def test_chunks_and_checkpointing_change_no_gradient():
    examinations, gradients = noise_cohort([1, 4, 2, 3]), []
    for changes in ({}, {"clips_at_once": 3, "checkpointing": True}):
        method, network = untrained(examinations, **changes)
        batch = method.inputs(examinations)(np.arange(4)[None], np.arange(4)[None])
        network.train()(batch).loss.sum().backward()
        gradients.append(torch.cat([each.grad.flatten() for each in network.parameters()]))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_scores_are_those_of_training_and_ignore_views_and_other_examinations():
    examinations = noise_cohort([1, 9, 2, 3])
    method, network = untrained(examinations, clips_at_once=4)
    scores = method.explain(network, examinations, np.ones((1, 4))).members[0]
    batched = network(method.inputs(examinations)(np.arange(4)[None])).scores[0]
    np.testing.assert_allclose(scores, batched.detach(), atol=1e-5)
    alone = examinations.cohort.where(examinations.cohort.examinations["exam_id"] == "E001")
    relabelled = Cohort(alone.examinations, alone.recordings[::-1].assign(view="X").reset_index(drop=True))
    again = method.explain(network, replace(examinations, cohort=relabelled), np.ones((1, 1))).members[0]
    assert np.array_equal(again[0], scores[1])


def test_one_clip_and_two_hundred_both_score_in_bounded_memory():
    examinations = noise_cohort([1, 200], shape=(4, 32, 32, 3))
    method, network = untrained(examinations, clips_at_once=4)
    seen = []
    network.members[0].f.backbone.register_forward_pre_hook(lambda _, given: seen.append(len(given[0])))
    tracemalloc.start()
    scores = method.explain(network, examinations, np.ones((1, 2)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (sum(seen), max(seen)) == (201, 4)
    assert peak < sum(clip.nbytes for clip in examinations.arrays.values()) / 4
    assert scores.members[0, :, 4:].sum(axis=1) == pytest.approx(1)
    assert scores.tables["attention"].groupby("exam_id")["attention"].sum().tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("classes", "outputs"),
    [((), ["sick"]), (("Normal", "Shunt"), ["abnormal", "sick_Normal", "sick_Shunt"])],
)
def test_a_label_with_no_subtypes_is_triage_alone(classes, outputs):
    examinations, codes = noise_cohort([2] * 8), np.arange(8) % 2
    table = examinations.cohort.examinations.assign(
        sick=pd.Categorical.from_codes(codes, classes) if classes else codes.astype(float)
    )
    data = Data(labels=("sick",), classes={"sick": classes} if classes else {})
    task = problem(replace(examinations, cohort=replace(examinations.cohort, examinations=table), data=data))
    (progress,) = train_in_process(task)
    assert output_names(task.method.predicted) == outputs
    assert progress.scores[0].shape == (4, len(outputs))


def test_the_decision_is_hierarchical_and_refers_what_is_unfamiliar():
    probabilities = [[0.7, 0.05, 0.2, 0.05], [0.1, 0.6, 0.2, 0.1], [0.9, 0.1, 0, 0]]
    predictions = pd.DataFrame(probabilities, columns=[f"p_diagnosis_{name}" for name in CLASSES])
    predictions = predictions.assign(call_abnormal=[1, 0, 0], unfamiliar=[0, 0, 1])
    method, _ = untrained(noise_cohort([1]))
    decided = method.decide(predictions)
    assert decided["call_diagnosis"].tolist() == ["ASD", "Normal", "Normal"]
    assert decided["refer"].tolist() == [1, 0, 1]
    assert "1 of 3 examinations, 1 of them below" in method.prediction_warnings(decided)[0]
    flat, _ = untrained(noise_cohort([1]), head="flat")
    assert flat.decide(predictions)["call_diagnosis"].tolist() == ["Normal", "VSD", "Normal"]


def test_novelty_flags_the_stated_share_of_ordinary_cases():
    torch.manual_seed(0)
    mixing, novelty = torch.randn(40, 40) * 0.8 ** torch.arange(40)[:, None], Novelty(40)
    training, held_out, new = (torch.randn(cases, 40) @ mixing for cases in (30, 2000, 4000))
    novelty.fit(training, held_out, 0.05)
    assert (novelty(new) > 1).float().mean().item() == pytest.approx(0.05, abs=0.015)
    assert (novelty(new + 0.5 * torch.randn(4000, 40)) > 1).all()


def test_the_normal_class_must_come_first():
    alphabetical = Data(labels=("diagnosis",), classes={"diagnosis": sorted(CLASSES)})
    with pytest.raises(ValueError, match="must be the normal one, and is 'ASD'"):
        params().check(alphabetical)
    params(normal="asd").check(alphabetical)


def test_a_frozen_encoders_features_are_standardised_by_the_training_clips_alone():
    examinations = noise_cohort([2] * 16, shape=(3, 6))
    features = {name: array.astype(np.float32) for name, array in examinations.arrays.items()}
    task = problem(replace(examinations, arrays=features), {"backbone": "resnet18.a1_in1k"})
    (progress,) = train_in_process(task)
    trained_on = [f"E{case:03d}-{clip:03d}" for case in task.members[0].training for clip in range(2)]
    expected = np.mean([features[name] for name in trained_on], axis=(0, 1))
    assert progress.weights["members.0.f.scaler.mean"].tolist() == pytest.approx(expected, rel=1e-5)


def test_an_encoders_last_layer_learns_from_stored_activations():
    examinations = before_the_last_layer(noise_cohort([2] * 8))
    task = problem(examinations, {"backbone": "test_resnet", "fine_tune": "last_layers"})
    (progress,) = train_in_process(task)
    key = "backbone.layer4.0.bn2.weight"
    moved = progress.weights[f"members.0.f.encoder.network.{key}"].numpy() - examinations.encoder.weights[key]
    assert 0 < np.abs(moved).max() < 1e-3
    assert task.method.params.representation == "test_resnet, before its last layer"
    assert "with its last layer fine-tuned" in task.method.describe()
