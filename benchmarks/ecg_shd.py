"""Times ECG files to scores beside a sequential wfdb, SciPy and torch loop, in one run.

The ECGs are synthetic, and the network has the released shape with random weights. Times are wall-clock,
each side's best of two runs on one torch thread and two on all, after a pass that pays for imports.
`--cohort` instead builds the cohort from generated tables of MIMIC-IV's size, which takes a minute or two.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import torch
import wfdb
from scipy.signal import medfilt

from chordae.cohort.datasets import read_dataset
from chordae.model.file_scoring import score_files
from chordae.model.saved import load_model, save_imported
from chordae.recordings.ecg.leads import LEADS
from chordae.tables.table import Table
from chordae_pipelines.ecg_shd import constants, pipeline
from chordae_pipelines.ecg_shd.mimic.definitions import read_definitions
from chordae_pipelines.ecg_shd.model import EchoNextMini
from chordae_pipelines.ecg_shd.released import RELEASED, import_checkpoint
from chordae_pipelines.ecg_shd.synthetic.cohort import AWKWARD, synthesise
from chordae_pipelines.ecg_shd.tabular import FEATURES

ECGS = 384
MIMIC = {"ecgs": 800_000, "patients": 160_000, "echoes": 200_000, "rows_an_echo": 130}
BUILD = """
import sys
from pathlib import Path
from chordae.cohort.datasets import check_dataset, read_dataset
from chordae_pipelines.ecg_shd import pipeline
cohort = check_dataset(read_dataset(pipeline, "mimic-iv", Path(sys.argv[1])), None)
print(f"{cohort.flow[-1].patients:,} patients", end=", ")
"""


def plain_loop(network: torch.nn.Module, table: Table, folder: Path) -> np.ndarray:
    lower, upper, mean, scale = (
        np.array(values)[:, None]
        for values in (constants.LEAD_LOWER, constants.LEAD_UPPER, constants.LEAD_MEAN, constants.LEAD_SCALE)
    )
    features = table.frame[list(FEATURES)].replace({"male": "1", "female": "0"}).astype(float)
    features = features.fillna({"atrial_rate": 0, "pr_interval": 0})
    tabular = torch.tensor((features.to_numpy() - constants.FEATURE_MEAN) / constants.FEATURE_SCALE).float()
    scores = []
    for path, own in zip(table.frame["path"], tabular, strict=True):
        record = wfdb.rdrecord(str(folder / path.removesuffix(".hea")))
        counts = record.p_signal[::2, [record.sig_name.index(lead) for lead in LEADS]].T / 0.00488
        level = np.array([lead - medfilt(medfilt(lead, 51), 151) for lead in counts])
        waveform = torch.tensor((level.clip(lower, upper) - mean) / scale, dtype=torch.float32)
        with torch.inference_mode():
            scores.append(network(waveform[None], own[None]).sigmoid()[0].numpy())
    return np.array(scores)


def timed(run: Callable[[], np.ndarray]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def files_to_scores(folder: Path) -> None:
    synthesise(folder, ECGS + len(AWKWARD))
    table = read_dataset(pipeline, "mimic-iv", folder).table
    table = replace(table, frame=table.frame.tail(ECGS))
    torch.manual_seed(0)
    network = EchoNextMini(
        len(constants.TRAINING_PREVALENCE),
        len(RELEASED.tabular),
        RELEASED.width,
        RELEASED.blocks,
        RELEASED.dropout,
    ).eval()
    torch.save({"model": network.state_dict()}, folder / "weights.pt")
    save_imported(folder / "model", "ecg-shd", import_checkpoint(folder / "weights.pt"))
    model, columns = load_model(folder / "model"), [f"p_{label}" for label in constants.TRAINING_PREVALENCE]

    def plain() -> np.ndarray:
        return plain_loop(network, table, folder)

    def ours() -> np.ndarray:
        return score_files(model, table, folder).predictions[columns].to_numpy()

    difference, seconds = np.abs(ours() - plain()).max(), []
    for threads in sorted({1, torch.get_num_threads()}) * 2:
        torch.set_num_threads(threads)
        seconds.append((timed(plain), timed(ours)))
    theirs, own = np.min(seconds, axis=0)
    print(f"wfdb, SciPy and torch, one by one  {ECGS / theirs:5.0f} ECGs a second")
    print(f"chordae                            {ECGS / own:5.0f} ECGs a second")
    print(f"{theirs / own:.1f} times as fast (target: 8); the scores differ by at most {difference:.1e}")
    assert difference < 1e-5


def write_mimic_sized_tables(folder: Path) -> None:
    definitions = read_definitions(pipeline.definitions["mimic-iv"])
    ecgs, patients, echoes, rows = MIMIC.values()
    moment = "TIMESTAMP '2150-01-01' + to_minutes((hash(i, {}) % 2000000)::INT)"
    subject, start = f"10000000 + i % {patients} AS subject_id", moment.format(2)
    stay = f"{subject}, {start} AS intime, intime + INTERVAL 2 DAY AS outtime"
    reports = ", ".join(
        f"CASE WHEN i % 19 > {n} THEN 'Statement ' || i % 99 END AS report_{n}" for n in range(18)
    )
    queries = {
        "record_list.csv": f"{subject}, 40000000 + i AS study_id, {moment.format(0)} AS ecg_time, "
        f"'files/p1000/p' || subject_id || '/s' || study_id || '/' || study_id AS path FROM range({ecgs}) "
        "t(i)",
        "machine_measurements.csv": f"40000000 + i AS study_id, {reports}, 'wide' AS bandwidth, "
        "'notch' AS filtering, 280 + i % 900 AS rr_interval, 40 AS p_onset, 200 AS qrs_onset, 290 AS "
        f"qrs_end, 600 AS t_end FROM range({ecgs}) t(i)",
        "patients.csv.gz": f"{subject}, 'F' AS gender, 16 + i % 70 AS anchor_age, 2150 AS anchor_year "
        f"FROM range({patients}) t(i)",
        "admissions.csv.gz": f"{subject}, {start} AS admittime, admittime + INTERVAL 9 DAY AS dischtime, "
        "'URGENT' AS admission_type, 'WHITE' AS race FROM range(550000) t(i)",
        "icustays.csv.gz": f"{stay} FROM range(95000) t(i)",
        "edstays.csv.gz": f"{stay}, 'ASIAN' AS race FROM range(425000) t(i)",
        "structured_measurement.csv.gz": f"{subject}, i AS measurement_id, "
        f"{moment.format(1)} AS measurement_datetime, 'tte' AS test_type, coalesce({definitions.fields}[j + "
        f"1], 'other_field_' || j) AS measurement, CASE WHEN list_contains({list(definitions.ranges)}, "
        "measurement) THEN (1 + hash(i, j) % 20 / 10)::TEXT ELSE ['Mild [1+]', 'Moderate [2+]', 'None'][1 "
        f"+ (hash(i, j) % 3)::INT] END AS result, 'cm' AS unit FROM (SELECT n // {rows} AS i, n % {rows} AS "
        f"j FROM range({echoes * rows}) t(n))",
    }
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        for name, query in queries.items():
            db.execute(f"COPY (SELECT {query}) TO ?", [str(folder / name)])


def cohort_at_scale(folder: Path) -> None:
    write_mimic_sized_tables(folder)
    print(
        "{ecgs:,} ECGs, and {echoes:,} echocardiograms of {rows_an_echo} rows each".format(**MIMIC),
        flush=True,
    )
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", BUILD, folder]).pid, 0)
    assert status == 0
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"built and checked in {wall:.0f} s ({cpu:.0f} CPU seconds) and {usage.ru_maxrss / 2**20:.1f} GiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (cohort_at_scale if "--cohort" in sys.argv else files_to_scores)(Path(scratch))
