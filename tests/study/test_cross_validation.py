"""Each outer fold is a held-out study of its own. The stages run on Ray, from feature bags in the store."""

from contextlib import chdir
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from chordae.core.files import write_json
from chordae.core.workspace import KEYS_FILE, Workspace
from chordae.study.choices import read_choices
from chordae.study.context import Context
from chordae.study.loading import parse_study
from chordae.study.stages import train, tune
from chordae.study.stages.held_out_scoring import PREDICTIONS, score_held_out
from chordae.study.workspace.presets import preset_params
from chordae_pipelines import lung_mil
from chordae_store import key_of
from support import bags

pytestmark = [pytest.mark.study, pytest.mark.slow, pytest.mark.usefixtures("ray_cluster")]

NAME, FOLDS, CHANGED = "bags", 4, 2
STUDIES = {
    "a searched binary label": {
        "data": {"labels": ["sick"]},
        "model": {"inputs": "early"},
        "search": {"trials": 3, "grid": []},
        "variants": {"clinical": {"model": {"inputs": "clinical"}}},
    },
    "a number, stopped early": {
        "data": {"labels": ["noise"], "tasks": {"noise": "number"}},
        "model": {"normaliser": "standardise"},
        "train": {"learning_rate": 0.01, "patience": 1},
        "search": {"grid": []},
    },
}


def run_stages(folder, examinations, changes):
    params = preset_params(lung_mil.pipeline, "small", "manifest")
    params["data"]["covariates"], params["train"]["epochs"] = ["marker", "sex"], 3
    params["split"].update(by="cross-validation", folds=FOLDS)
    for section, values in (*bags.demo_settings().items(), *changes.items()):
        params[section].update(values)
    context = Context(Workspace(folder), parse_study(NAME, params))
    for name in ("prepare", "code"):
        (context.results / name).mkdir(parents=True)
    for name in ("tune", "train", "networks"):
        write_json(context.results / "code" / f"{name}.json", {})
    keys = {name: key_of(array=array.tolist()) for name, array in examinations.arrays.items()}
    with chdir(folder):
        for name, key in keys.items():
            context.workspace.store().put(key, examinations.arrays[name], {})
        write_json(context.results / "prepare" / KEYS_FILE, {context.study.representations()[0]: keys})
        bags.with_table(examinations, split="development", synthetic=True).cohort.save(
            context.results / "prepare"
        )
        tune.run(context)
        train.run(context)
        tables = [score_held_out(context, fold).as_outer_fold()[PREDICTIONS] for fold in range(FOLDS)]
    return read_choices(context.results), pd.concat(tables).set_index(["variant", "exam_id"])


def with_one_fold_changed(examinations):
    """All of its labels; and the recordings, sites and covariates of half its patients, who are returned."""
    table, recordings = examinations.cohort.examinations, examinations.cohort.recordings
    in_fold = table["fold"] == CHANGED
    others = in_fold & (table.index >= len(table) / 2)
    replaced = recordings["exam_id"].isin(table["exam_id"][others])
    cohort = replace(
        examinations.cohort,
        examinations=table.assign(
            sick=table["sick"].mask(in_fold, 1 - table["sick"]),
            noise=table["noise"].mask(in_fold, 100 * table["noise"]),
            marker=table["marker"].mask(others, 500),
            sex=table["sex"].mask(others, "X"),
        ),
        recordings=recordings.assign(view=recordings["view"].mask(replaced, "NEW")),
    )
    arrays = examinations.arrays | {
        name: -9 * examinations.arrays[name] for name in recordings["sha256"][replaced]
    }
    return replace(examinations, cohort=cohort, arrays=arrays), table["exam_id"][others]


@pytest.mark.parametrize("study", STUDIES)
def test_nothing_of_an_outer_fold_reaches_its_own_model(study, tmp_path):
    cohort = bags.bag_cohort(patients=64, folds=FOLDS)
    cohort = bags.with_table(cohort, fold=cohort.cohort.examinations["fold"].astype("Int64"))
    changed, replaced = with_one_fold_changed(cohort)
    choices, before = run_stages(tmp_path / "before", cohort, STUDIES[study])
    choices_after, after = run_stages(tmp_path / "after", changed, STUDIES[study])

    assert before.index.is_unique
    assert set(before["split"]) == {"test"}
    assert (
        before.loc["main", "fold"].to_dict()
        == cohort.cohort.examinations.set_index("exam_id")["fold"].to_dict()
    )
    assert choices[CHANGED] == choices_after[CHANGED]
    given = before.filter(regex="^(p|estimate|call|risk|lower|upper)_").columns
    assert len(given) == 3
    same = np.isclose(before[given].to_numpy(float), after[given].to_numpy(float), rtol=0, atol=1e-5).all(
        axis=1
    )
    untouched = (before["fold"] == CHANGED) & ~before.index.isin(replaced, level="exam_id")
    assert same[untouched].all()
    assert not same[before["fold"] != CHANGED].any()  # whose models learnt from that fold
