import ast
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch

from chordae.cli.commands import transport
from chordae.cohort import eligibility as screening
from chordae.cohort.cohort import Cohort
from chordae.cohort.datasets import read_dataset
from chordae.cohort.files import examine_files
from chordae.cohort.manifest import Manifest
from chordae.core.errors import InputError
from chordae.model.file_scoring import score_files
from chordae.recordings.array_rows import read_row
from chordae.tasks.data import Data
from chordae.tasks.manifest import typed_rows
from chordae_pipelines.ecg_shd import pipeline
from chordae_pipelines.ecg_shd.datasets.echonext import LABEL_COLUMNS
from chordae_pipelines.ecg_shd.synthetic.cohort import synthesise
from pipelines.ecg_shd.files import REFERENCE


def test_chapman(real_ecgs):
    table = read_dataset(pipeline, "physionet-challenge", real_ecgs / "chapman").table
    positive = sum("164889003" in header.read_text() for header in (real_ecgs / "chapman").rglob("*.hea"))
    assert [table.binary(name).sum() for name in ("atrial_fibrillation", "AFIB", "164889003")] == [
        positive
    ] * 3
    assert (len(table.frame), (table.numbers("age") < 18).sum()) == (1000, 11)


def test_ptbxl_and_its_duplicates(real_ecgs):
    folder = real_ecgs / "ptbxl"
    table = read_dataset(pipeline, "ptbxl", folder).table
    theirs = pd.read_csv(folder / "ptbxl_database.csv")
    rows = typed_rows(table, Data(labels=("atrial_fibrillation",)), ["age", "sex"])
    assert rows["atrial_fibrillation"].tolist() == [
        "AFIB" in ast.literal_eval(own) for own in theirs["scp_codes"]
    ]
    assert (rows["sex"] == "female").tolist() == (theirs["sex"] == 1).tolist()
    assert (rows["patient_id"].iloc[0], rows["patient_id"].nunique(), rows["age"].isna().sum()) == (
        "15709",
        466,
        4,
    )
    cohort = Cohort.of(Manifest("ptbxl", rows, examine_files(rows["path"], folder)))
    copies = screening.exclusion_table(cohort, screening.duplicates(cohort))
    assert [(row.exam_id, row.same_as[-10:]) for row in copies.itertuples()] == [
        ("457", "456_lr.hea"),
        ("460", "459_lr.hea"),
    ]


@pytest.fixture
def benchmark(tmp_path):
    splits, rng = ["test", "no_split", "train", "test", "test"], np.random.default_rng(0)
    keys = {"ecg_key": range(5), "patient_key": range(5), "split": splits}
    table = pd.DataFrame(keys | dict.fromkeys(LABEL_COLUMNS.values(), (0, 0, 0, 1, None)))
    table.to_csv(tmp_path / "echonext_metadata_100k.csv", index=False)
    np.save(tmp_path / "EchoNext_test_waveforms.npy", rng.uniform(-3, 3, (3, 1, 2500, 12)))
    np.save(tmp_path / "EchoNext_test_tabular_features.npy", np.c_[[1, 0, 1], rng.uniform(-1, 1, (3, 6))])
    return tmp_path


def test_the_benchmarks_arrays_reach_the_network_as_they_are(released, benchmark):
    dataset = read_dataset(pipeline, "echonext", benchmark)
    predictions = score_files(released, dataset.table, benchmark).predictions
    waveforms, tabular = (
        torch.tensor(np.load(benchmark / f"EchoNext_test_{kind}.npy"), dtype=torch.float32)
        for kind in ("waveforms", "tabular_features")
    )
    with torch.no_grad():
        expected = released.ensemble.network.members[0].network(waveforms[:, 0].mT, tabular)
    scores = torch.tensor(predictions[[f"p_{label}" for label in REFERENCE["labels"]]].to_numpy())
    torch.testing.assert_close(scores.logit().float(), expected, atol=1e-4, rtol=0)
    assert predictions["exam_id"].tolist() == ["0", "3", "4"]
    assert predictions["y_shd"].tolist() == [0, 1, pd.NA]
    assert [step.recordings for step in dataset.flow] == [5, 3]


@pytest.mark.slow
def test_the_benchmark_serves_as_a_transports_source(released, released_folder, benchmark):
    synthesise(benchmark / "mimic", patients=60)
    source = {"source": benchmark, "source_dataset": "echonext"}
    transport(
        str(released_folder), benchmark / "mimic", benchmark / "out", "mimic-iv", bootstrap=20, **source
    )
    scored = score_files(released, read_dataset(pipeline, "echonext", benchmark).table, benchmark).predictions
    metrics = pd.read_csv(benchmark / "out" / "metrics.csv").query(
        "split == 'source' and calibration == 'none'"
    )
    mean = metrics.query("label == 'shd' and metric == 'mean_predicted' and subgroup == 'all'")[
        "value"
    ].item()
    assert mean == pytest.approx(scored.dropna(subset="y_shd")["p_shd"].mean())


def test_arrays_that_do_not_match_the_table_are_refused(benchmark):
    np.save(benchmark / "EchoNext_test_waveforms.npy", np.zeros((4, 1, 2500, 12)))
    with pytest.raises(InputError, match=r"waveforms\.npy: its shape is \(4,.*call for \(3,"):
        read_dataset(pipeline, "echonext", benchmark)


def test_a_row_is_read_without_the_rest_of_its_array(tmp_path):
    np.lib.format.open_memmap(tmp_path / "all.npy", "w+", float, (10_000, 1, 2500, 12))[-1] = 7  # sparse
    tracemalloc.start()
    row, (_, peak) = read_row(tmp_path / "all.npy#9999"), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (row == 7).all()
    assert peak < 4 * row.nbytes
