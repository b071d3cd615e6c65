"""Writes ECGs in each format, without any of the product's code but its invented heart."""

import base64
import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from chordae.model.file_scoring import score_files
from chordae.tables.table import Table
from chordae_pipelines.ecg_shd.synthetic.heart import draw_ecg, draw_intervals

REFERENCE = json.loads(Path(__file__).with_name("echonext-mini.json").read_bytes())
LEADS = ["I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6"]
STORED = [0, 1, *range(6, 12)]
ADULT = {
    "age": 70,
    "sex": "female",
    "ventricular_rate": 72,
    "atrial_rate": 72,
    "pr_interval": 160,
    "qrs_duration": 90,
    "qt_corrected": 430,
}


def stand_in_state():
    """By the recipe of the reference file."""
    rng, state = np.random.RandomState(0), {}
    for name, shape in REFERENCE["state_dict"].items():
        if name.endswith("num_batches_tracked"):
            state[name] = torch.tensor(0)
            continue
        a = rng.standard_normal(shape)
        if a.ndim > 1:
            a = a / np.sqrt(a[0].size)
        else:
            a = 1 + 0.1 * abs(a) if "running_var" in name else 0.1 * a + name.endswith("weight")
        state[name] = torch.tensor(a, dtype=torch.float32)
    return state


def microvolts(seed=0):
    """(12, 5000) in steps that every gain of these tests holds exactly, also in the derived leads."""
    rng, burden = np.random.default_rng(seed), dict.fromkeys(("pump", "wall", "right", "fluid"), 0)
    one, two, *chest = 10 * np.round(100 * draw_ecg(rng, burden, draw_intervals(rng, burden))[STORED])
    return np.array([one, two, two - one, -(one + two) / 2, one - two / 2, two - one / 2, *chest])


def write_wfdb(record, signal, *, names=LEADS, gain="1000/mV", per_count=1, zero=0, rate=500, comments=()):
    counts = np.nan_to_num(signal / per_count + zero, nan=-32768).round().astype("<i2")
    lines = [f"{record.name} {len(names)} {rate} {counts.shape[1]}"]
    lines += [f"{record.name}.dat 16 {gain} 16 0 0 0 0 {name}" for name in names]
    record.with_suffix(".hea").write_text("\n".join([*lines, *comments]) + "\n", encoding="utf-8")
    record.with_suffix(".dat").write_bytes(counts.T.tobytes())
    return record.with_suffix(".hea")


def write_muse(
    path, signal, *, doctype='<!DOCTYPE RestingECG SYSTEM "restecg.dtd">', statement="Rythme sinusal é"
):
    def waveform(kind, leads):
        data = "".join(
            f"<LeadData><LeadSampleCountTotal>{len(values)}</LeadSampleCountTotal>"
            "<LeadAmplitudeUnitsPerBit>2.5</LeadAmplitudeUnitsPerBit>"
            f"<LeadAmplitudeUnits>MICROVOLTS</LeadAmplitudeUnits><LeadID>{name}</LeadID><WaveFormData>\n"
            f"{base64.encodebytes((values / 2.5).round().astype('<i2').tobytes()).decode()}"
            "</WaveFormData></LeadData>"
            for name, values in leads.items()
        )
        return f"<Waveform><WaveformType>{kind}</WaveformType><SampleBase>500</SampleBase>{data}</Waveform>"

    leads = {LEADS[index]: signal[index] for index in STORED} | {"V4R": signal[0]}
    path.write_text(
        f'<?xml version="1.0" encoding="ISO-8859-1"?>\n{doctype}\n<RestingECG>'
        "<PatientDemographics><PatientAge>70</PatientAge><AgeUnits>YEARS</AgeUnits><Gender>FEMALE</Gender>"
        "</PatientDemographics><TestDemographics><AcquisitionDate>XX</AcquisitionDate></TestDemographics>"
        "<RestingECGMeasurements><VentricularRate>72</VentricularRate><AtrialRate>72</AtrialRate>"
        "<PRInterval>160</PRInterval><QRSDuration>90</QRSDuration><QTCorrected>430</QTCorrected>"
        f"</RestingECGMeasurements><Diagnosis><DiagnosisStatement><StmtText>{statement}</StmtText>"
        "</DiagnosisStatement></Diagnosis>"
        f"{waveform('Median', {name: values[:600] for name, values in leads.items()})}"
        f"{waveform('Rhythm', leads)}</RestingECG>",
        encoding="latin-1",
    )
    return path


def score(model, folder, rows):
    """Each row is a dictionary with a path."""
    frame = pd.DataFrame([{"patient_id": f"P{number:03}"} | row for number, row in enumerate(rows)])
    return score_files(model, Table(folder / "manifest.csv", frame.astype("str")), folder)
