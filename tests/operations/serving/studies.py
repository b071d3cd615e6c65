"""The smallest study of each pipeline. Each writes its cohort into a folder."""

import pandas as pd

from chordae_pipelines.echo_hmil import synthetic as echoes
from chordae_pipelines.echo_seg.synthetic import cohort as phantoms
from chordae_pipelines.lung_mil import synthetic as lungs
from motion_map import synthetic as rings
from pipelines.ecg_shd.files import microvolts, write_muse, write_wfdb
from support.models import small_study
from support.phantoms import TINY


def lung(folder):
    lungs.synthesise(folder, patients=12)
    return small_study(
        "lung-mil",
        split={"folds": 3},
        prepare={"frames": 1, "size": 32},
        model={"inputs": "early"},
        train={"epochs": 2},
    )


def echo(folder):
    echoes.synthesise(folder, patients=16)
    return small_study(
        "echo-hmil", split={"folds": 2}, prepare={"frames": 4}, model={"clips": 2}, train={"epochs": 2}
    )


def ecg(folder):
    rows = []
    for number in range(24):
        record, signal = folder / f"e{number:02}", microvolts(number) * (1 + number % 2)
        path = write_wfdb(record, signal) if number else write_muse(record.with_suffix(".xml"), signal)
        person = {"patient_id": f"{number:03}", "age": 40 + number, "sex": "MF"[number % 3 % 2]}
        rows.append(person | {"path": path.name, "tall": number % 2})
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)
    return small_study(
        "ecg-shd",
        "manifest",
        data={"labels": ["tall"], "covariates": ["age", "sex"]},
        split={"folds": 2},
        model={"width": 4, "tabular": ["age"]},
        train={"epochs": 2, "fold_models": 1},
    )


def segmenter(folder):
    phantoms.synthesise(folder, patients=24)
    train = {"epochs": 10, "patience": None, "batch_size": 2, "learning_rate": 0.01}
    model = TINY | {"network": "u-net", "pretraining": "none"}
    return small_study("echo-seg", split={"folds": 2}, prepare={"size": 64}, model=model, train=train)


def example(folder):
    """A pipeline from another package, which knows nothing of serving or drift."""
    rings.synthesise(folder, patients=12)
    data = {"labels": ["weak"]}
    return small_study("motion-map", data=data, split={"folds": 2}, train={"epochs": 2})


STUDIES = {"lung-mil": lung, "echo-hmil": echo, "ecg-shd": ecg, "echo-seg": segmenter, "motion-map": example}
