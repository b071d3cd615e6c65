"""Writes ECGs and echocardiograms as PhysioNet ships those of MIMIC-IV."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from chordae.recordings.ecg.leads import LEADS
from chordae.tables.writing import write_table
from chordae_pipelines.ecg_shd.mimic.downloads import SYNTHETIC_MARK
from chordae_pipelines.ecg_shd.synthetic.heart import RATE, Intervals

ECGS = "mimic-iv-ecg"
FILES = {
    "record_list": f"{ECGS}/record_list.csv",
    "machine_measurements": f"{ECGS}/machine_measurements.csv",
    "structured_measurement": "mimic-iv-echo/structured_measurement.csv.gz",
    "patients": "mimiciv/hosp/patients.csv.gz",
    "admissions": "mimiciv/hosp/admissions.csv.gz",
    "icustays": "mimiciv/icu/icustays.csv.gz",
    "edstays": "mimic-iv-ed/ed/edstays.csv.gz",
}
MISSING = 29999
_GAIN, _QRS_ONSET = 200, 260
_STORED_ORDER = [0, 1, 2, 3, 5, 4, *range(6, 12)]  # aVF before aVL


class Download:
    """Collects the rows of each table, and writes them at the end."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows: dict[str, list[dict[str, object]]] = defaultdict(list)

    def add(self, table: str, **row: object) -> None:
        self.rows[table].append(row)

    def add_ecg(
        self, subject: int, time: datetime, intervals: Intervals, report: str, **changes: object
    ) -> Path:
        """Lists an ECG, and returns its record's path."""
        study = 40_000_000 + len(self.rows["record_list"])
        path = f"files/p{str(subject)[:4]}/p{subject}/s{study}/{study}"
        keys = {"subject_id": subject, "study_id": study, "ecg_time": time}
        self.add("record_list", **keys, file_name=study, path=path)
        measured = {
            "rr_interval": intervals.rr,
            "p_onset": _QRS_ONSET - intervals.pr if intervals.pr else MISSING,
            "qrs_onset": _QRS_ONSET,
            "qrs_end": _QRS_ONSET + intervals.qrs,
            "t_end": _QRS_ONSET + intervals.qt,
            "report_0": "Sinus rhythm" if intervals.pr else "Atrial fibrillation",
            "report_1": report,
            "bandwidth": "0.005-150 Hz" if subject % 4 else "0.05-150 Hz",
            "filtering": "60 Hz notch Baseline filter",
        }
        self.add("machine_measurements", **keys, **measured | changes)
        return self.folder / ECGS / path

    def add_echo(self, subject: int, time: datetime, fields: Mapping[str, object], kind: str = "tte") -> None:
        study = 1000 + len(self.rows["structured_measurement"])
        keys = {
            "subject_id": subject,
            "measurement_id": study,
            "measurement_datetime": time,
            "test_type": kind,
        }
        for name, value in fields.items():
            self.add("structured_measurement", **keys, measurement=name, result=str(value), unit="")

    def write(self) -> None:
        for table, rows in self.rows.items():
            write_table(pd.DataFrame(rows), self.folder / FILES[table])
        (self.folder / SYNTHETIC_MARK).write_text("Every patient and recording here is invented.\n")


def write_record(record: Path, millivolts: np.ndarray) -> None:
    counts = np.nan_to_num(millivolts[_STORED_ORDER] * _GAIN, nan=-(2**15)).round().astype("<i2")
    lines = [f"{record.name} {len(counts)} {RATE} {counts.shape[1]}"] + [
        f"{record.name}.dat 16 {_GAIN}.0(0)/mV 16 0 {row[0]} {row.sum() % 2**16} 0 {LEADS[lead]}"
        for lead, row in zip(_STORED_ORDER, counts, strict=True)
    ]
    record.parent.mkdir(parents=True, exist_ok=True)
    record.with_suffix(".hea").write_text("\n".join(lines) + "\n")
    record.with_suffix(".dat").write_bytes(counts.T.tobytes())
