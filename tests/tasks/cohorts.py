"""The example's recordings, with a label of every usual shape. Each follows how weakly the ring beats."""

import numpy as np
import pandas as pd

from motion_map.synthetic import synthesise

COLUMNS = ("weak", "diagnosis", "ejection_fraction", "severity")


def write_cohort(folder, patients, seed=0):
    synthesise(folder, patients=patients, seed=seed)
    rows = pd.read_csv(folder / "manifest.csv")
    number = rows["patient_id"].str[-4:].astype(int)
    rows["diagnosis"] = np.where(rows["weak"], np.where(number % 4 == 1, "dilated", "ischaemic"), "normal")
    rows["ejection_fraction"] = 60 - 25 * rows["weak"] + (4 * np.sin(number)).round(2)
    rows["severity"] = np.where(rows["weak"], np.where(number % 4 == 1, "moderate", "severe"), "mild")
    rows.loc[number == 2, "severity"] = "trace"  # a grade with one patient
    rows["sex"] = np.where(number % 3, "F", "M")
    rows.to_csv(folder / "manifest.csv", index=False)
    return folder
