"""WFDB, EDF and tables of samples."""

import numpy as np

from chordae.recordings.ecg.leads import LEADS
from chordae.recordings.ecg.reading import read_ecg
from recordings.samples import SAMPLES
from recordings.specimens import Specimen, copy_of

SIGNALS = SAMPLES / "signals"


def millivolts(samples):
    """(samples, 12)."""
    return np.resize(read_ecg(SIGNALS / "expected.hea").millivolts.T, (samples, 12)).astype(float).round(3)


def record(storage, samples):
    def write(folder):
        import wfdb

        calibration = {"fmt": [storage] * 12, "adc_gain": [200] * 12, "baseline": [0] * 12}
        wfdb.wrsamp("r", 500, ["mV"] * 12, list(LEADS), millivolts(samples), write_dir=folder, **calibration)
        return folder / "r.hea"

    return write


def edf(name, samples, continuity=b"C"):
    def write(folder):
        import edfio

        file, signal = (edfio.Bdf, edfio.BdfSignal) if name.endswith("bdf") else (edfio.Edf, edfio.EdfSignal)
        signals = [
            signal(values, 500, label=f"ECG {lead}", physical_dimension="mV", physical_range=(-5, 5))
            for lead, values in zip(LEADS, millivolts(samples).T, strict=True)
        ]
        content = file(signals, data_record_duration=0.1, annotations=()).to_bytes()
        (folder / name).write_bytes(content.replace(b"DF+C", b"DF+" + continuity, 1))
        return folder / name

    return write


def table(samples):
    def write(folder):
        header = ",".join(["time (s)", *(f"{lead} (mV)" for lead in LEADS)])
        rows = np.column_stack([np.arange(samples) / 500, millivolts(samples)])
        np.savetxt(folder / "r.csv", rows, "%g", ",", header=header, comments="")
        return folder / "r.csv"

    return write


def by_wfdb(path):
    import wfdb

    return wfdb.rdrecord(str(path.with_suffix(""))).p_signal


def by_pyedflib(path):
    from pyedflib import highlevel

    return highlevel.read_edf(str(path))


def by_edfio(path):
    import edfio

    return [signal.data for signal in edfio.read_edf(path).signals]


def by_pandas(path):
    import pandas as pd

    return pd.read_csv(path).to_numpy()


SPECIMENS = [
    *(
        Specimen("WFDB", record(storage, 100), by_wfdb, record(storage, 5000), variant=f"format {storage}")
        for storage in ("16", "212")
    ),
    Specimen("WFDB", copy_of(SIGNALS / "segments.hea"), by_wfdb, variant="segments"),
    Specimen("EDF", edf("r.edf", 100), by_pyedflib, edf("r.edf", 5000)),
    Specimen("EDF", edf("r.edf", 100, b"D"), by_edfio, edf("r.edf", 5000, b"D"), variant="EDF+D"),
    Specimen("BDF", edf("r.bdf", 100), by_pyedflib, edf("r.bdf", 5000)),
    Specimen("ECG table", table(40), by_pandas, table(5000), hides_cuts=True),
]
