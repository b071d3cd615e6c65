import json
import os
import re
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from chordae.cohort.manifest import read_manifest
from chordae.cohort.split_params import Split
from chordae.core import resources
from chordae.core.errors import InputError
from chordae.model.planning import Cost, Rules, epochs_from
from chordae.model.recipe import Training
from chordae.pipeline import find_pipeline
from chordae.recordings.recording import RecordingFacts
from chordae.recordings.writing import write_video
from chordae.study.loading import load_study, parse_study
from chordae.study.planning.choice import choose, plans_for
from chordae.study.planning.estimate import work_of
from chordae.study.planning.machine import Machine
from chordae.study.planning.workload import Workload
from chordae.study.workspace.creation import create_workspace
from chordae.study.workspace.presets import preset_params
from chordae.training.members import Role, epoch_batches, plan_members

MACHINE = Machine(cores=2, memory=16 * 2**30)
PIPELINES = [
    name for name in ("ecg-shd", "echo-hmil", "echo-seg", "lung-mil") if find_pipeline(name).planning
]
STILL, VIDEO = RecordingFacts(1, 224, 224, None), RecordingFacts(80, 600, 800, 30)


def workload(examinations, header=STILL):
    return Workload(Counter({"": examinations}), 4 * examinations, (header,))


@cache
def small_preset(name):
    params = preset_params(pipeline := find_pipeline(name), "small", "manifest")
    params["data"]["labels"] = [] if pipeline.segments else ["y"]
    return json.dumps(params)


def params_of(name="ecg-shd", **sections):
    params = json.loads(small_preset(name))
    for section, changes in sections.items():
        params[section].update(changes)
    return params


def chosen(minutes, machine=MACHINE, cost=Cost(0, 0.1, 0.03), examinations=1000):  # noqa: B008
    rules = Rules(lambda _: ({"train.epochs": each} for each in epochs_from(100, 2)), lambda *_: cost)
    params = params_of(train={"fold_models": 1, "batch_size": 16, "learning_rate": 0.01})
    return choose(plans_for(params, rules, workload(examinations), machine), minutes)[0]


def test_more_minutes_cores_or_speed_buy_epochs_until_no_more_help():
    plans = {minutes: chosen(minutes) for minutes in (5, 15, 30, 240, 2400)}
    epochs = [plan.settings["train.epochs"] for plan in plans.values()]
    assert epochs[0] < epochs[1] < epochs[2] < epochs[3] == epochs[4] == 100
    assert all(0.65 * minutes < plans[minutes].minutes < 0.9 * minutes for minutes in (5, 15, 30))
    for better in ({"cores": 8}, {"speed": 2}, {"gpu_memory": 2**34}):
        assert chosen(15, replace(MACHINE, **better)).settings["train.epochs"] > epochs[1]
    assert chosen(15, replace(MACHINE, cores=1)).settings["train.threads"] == 1


def test_only_a_limit_that_nobody_asked_for_is_overrun_to_train_for_longer():
    slow_to_prepare = Cost(1, 0.1, 0.03)
    asked, usual = (chosen(minutes, cost=slow_to_prepare) for minutes in (30, None))
    assert asked.settings["train.epochs"] == 2 < 20 <= usual.settings["train.epochs"]
    assert 30 < asked.minutes < usual.minutes <= 1.5 * asked.minutes
    assert chosen(None) == chosen(30)


def test_no_size_of_cohort_is_left_with_time_to_prepare_and_none_to_train():
    plans = [chosen(None, cost=Cost(1, 0.1, 0.03), examinations=size) for size in range(300, 1000, 50)]
    assert plans[0].minutes < 30 < plans[-1].minutes
    assert min(plan.settings["train.epochs"] for plan in plans) >= 20


def test_only_a_heavy_step_gets_threads_and_bf16():
    machine = replace(MACHINE, cores=64, precision="bf16")
    heavy, light = (chosen(30, machine, Cost(0, each, 0)).settings for each in (0.1, 1e-4))
    assert (heavy["train.threads"] > 4, heavy["train.precision"]) == (True, "bf16")
    assert (light["train.threads"], light["train.precision"]) == (1, "fp32")
    fast, usual = (chosen(15, replace(MACHINE, precision=each)).settings for each in ("bf16", "fp32"))
    assert fast["train.epochs"] > usual["train.epochs"]


def test_a_batch_too_large_for_the_memory_is_taken_in_parts():
    assert chosen(30, cost=Cost(0, 0.1, 0, memory=2e9)).settings["train.accumulation"] == 4
    assert not chosen(30, cost=Cost(0, 0.1, 0, memory=2e10)).fits_in_memory


@pytest.mark.parametrize(("fold_models", "patience"), [(None, None), (1, None), (2, 3)])
def test_the_estimate_counts_the_cases_that_a_cross_validated_study_trains_on(fold_models, patience):
    train = {
        "epochs": 3,
        "batch_size": 16,
        "learning_rate": 0.1,
        "fold_models": fold_models,
        "patience": patience,
        "weight_averaging": Training().weight_averaging,
    }
    params = params_of(split={"by": "cross-validation", "folds": 5}, train=train | {"seeds": [0, 1]})
    folds, settings, seen = np.arange(500) % 5, Training(**train, seeds=(0, 1)), 0
    for outer in (None, *range(5)):
        members = plan_members(folds[folds != outer], settings, Role(outer, outer is None))
        seen += sum(epoch_batches(members, epoch, 16)[0].size for epoch in range(3))
    assert work_of(parse_study("study", params), workload(500), lambda _: Cost(0, 1, 0)).network == seen
    members = 2 * (fold_models or 4)  # in each outer fold
    concluding = work_of(parse_study("study", params), workload(500), lambda _: Cost(0, 0, 0, conclude=1))
    assert concluding.network == 5 * members * 400 + 500 * len(
        plan_members(folds, settings, Role(None, True))
    )


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize(
    ("examinations", "header", "by"),
    [(30, VIDEO, "cross-validation"), (400, STILL, "patient"), (30_000, VIDEO, "patient")],
)
def test_each_candidate_of_a_pipeline_is_a_valid_study_and_the_last_is_the_quickest(
    name, examinations, header, by
):
    rules, params = find_pipeline(name).planning.load(), params_of(name, split={"by": by})
    plans = list(plans_for(params, rules, workload(examinations, header), MACHINE))
    assert plans[-1].minutes <= 1.1 * min(plan.minutes for plan in plans)
    assert plans[-1].fits_in_memory
    assert examinations > 400 or plans[-1].minutes < 15


def test_the_workload_reads_no_test_patient_and_passes_over_a_damaged_file(tmp_path):
    write_video(tmp_path / "cine.avi", np.zeros((6, 48, 64), np.uint8))
    Image.new("L", (64, 32)).save(tmp_path / "still.png")
    Image.new("L", (500, 500)).save(tmp_path / "test.png")
    (tmp_path / "damaged.avi").write_bytes((tmp_path / "cine.avi").read_bytes()[:90])
    rows = [
        "A,cine.avi,train",
        "A,damaged.avi,",
        "B,still.png,val",
        "B,absent.png,val",
        "C,test.png,",
        "C,absent too.png,test",
    ]
    (tmp_path / "manifest.csv").write_text("\n".join(["patient_id,path,split", *rows]))
    found = Workload.of(read_manifest(tmp_path), tmp_path)
    size = found.size(Split())
    assert (size.examinations, size.recordings, size.training, size.side, size.longest) == (3, 6, 1, 64, 6)
    assert (size.frames(4), len(size.headers)) == (2.5, 2)
    assert found.fold_sizes(Split(folds=3)).tolist() == [1, 0.5, 0.5]


def test_the_workload_has_each_kind_of_recording_in_its_share_whatever_their_names(tmp_path):
    write_video(
        tmp_path / "cine.avi", np.random.default_rng(0).integers(256, size=(7, 48, 64), dtype=np.uint8)
    )
    Image.new("L", (64, 48)).save(tmp_path / "still.png")
    rows = pd.DataFrame({"patient_id": np.arange(81) // 27, "exam_id": np.arange(81) // 9})
    rows["path"] = [f"IM{number:02}" for number in range(81)]
    for number, name in enumerate(rows["path"]):
        (tmp_path / name).hardlink_to(tmp_path / ("cine.avi" if number % 10 in (3, 5, 7) else "still.png"))
    rows.to_csv(tmp_path / "manifest.csv", index=False)
    size = Workload.of(read_manifest(tmp_path), tmp_path).size(Split())
    assert (size.longest, size.frames(7), size.examinations_each) == (7, 3, 3)


@pytest.fixture
def init(tmp_path, monkeypatch):
    def made(folder, preset="small", minutes=None, **columns):
        (tmp_path / "ecg.csv").write_text("not an ECG")
        rows = pd.DataFrame(
            {
                "patient_id": range(4000),
                "exam_id": range(4000),
                "path": "ecg.csv",
                "y": [0, 1] * 2000,
                **columns,
            }
        )
        rows.to_csv(manifest := tmp_path / "manifest.csv", index=False)
        said = create_workspace(
            tmp_path / folder, "ecg-shd", "manifest", manifest, ["y"], preset, minutes=minutes
        )
        return "\n".join(said), load_study(tmp_path / folder / "params.yaml", "ecg-shd")

    monkeypatch.setattr("chordae.study.workspace.creation._start_repository", lambda *_: None)
    monkeypatch.setattr("chordae.study.planning.machine.measure_speed", lambda: 0.5)
    return made


def test_init_writes_what_it_says_and_names_the_least_minutes_that_it_can_meet(init):
    said, cheapest = init("short", minutes=1)
    least = int(re.search(r"cannot be met.* need (\d+)", said)[1])
    assert "Warning" not in init("least", minutes=least)[0]
    most = int(re.search(r"up to --minutes (\d+)", said)[1])
    said, best = init("long", minutes=most)
    assert "More time" not in said
    assert f"train.epochs {best.fixed['train.epochs']}," in said
    assert best.fixed["train.epochs"] > cheapest.fixed["train.epochs"]
    assert init("other labels", minutes=most, y=[0, 0, 0, 1] * 1000)[1].fixed == best.fixed


def test_minutes_are_honoured_or_refused_where_settings_are_kept(init, tmp_path):
    preset = parse_study("study", params_of()).fixed
    assert init("synthetic", synthetic=1)[1].fixed == preset != init("asked", minutes=1, synthetic=1)[1].fixed
    with pytest.raises(InputError, match="--minutes cannot be used: the preset paper"):
        init("paper", "paper", minutes=5)
    with pytest.raises(InputError, match="--minutes cannot be used: the synthetic"):
        create_workspace(tmp_path / "demo", "ecg-shd", "manifest", None, [], "small", minutes=5)
    with pytest.raises(InputError, match="--minutes cannot be used: this pipeline has no rules"):
        create_workspace(tmp_path / "own", "motion-map", "manifest", tmp_path, [], "small", minutes=5)


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        (
            "0::/job/step",
            {"job/cpu.max": "350000 100000", "job/step/cpu.max": "max 100000", "memory.max": "1000"},
            3,
        ),
        ("0::/", {"cpu.max": "50000 100000", "memory.max": "1000"}, 1),
        (
            "4:memory:/job\n1:cpu,cpuacct:/",
            {
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100",
                "memory/job/memory.limit_in_bytes": "1000",
            },
            6,
        ),
    ],
)
def test_cores_and_memory_keep_to_the_affinity_and_every_control_group(
    tmp_path, monkeypatch, membership, files, cores
):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(resources, "_GROUPS", tmp_path)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    assert (resources.usable_cores(), resources.usable_memory()) == (cores, 1000)
    for cpu in range(6):  # three cores with two threads each
        (topology := tmp_path / f"cpu{cpu}" / "topology").mkdir(parents=True)
        (topology / "thread_siblings_list").write_text(f"{cpu % 3},{cpu % 3 + 3}\n")
    monkeypatch.setattr(resources, "_CPUS", tmp_path)
    assert resources.usable_cores(physical=True) == min(cores, 3)
