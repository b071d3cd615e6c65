from xml.etree import ElementTree

import numpy as np

from recordings.samples import SAMPLES
from recordings.specimens import Specimen, copy_of
from recordings.vendor_ecgs import (
    COUNTS,
    TEN_SECONDS,
    mdc,
    sequence_set,
    series,
    write_aecg,
    write_philips,
    write_scp,
)

ECGS, SHORT = SAMPLES / "vendors", COUNTS[:, :100]


def by_ecgdatakit(path):
    from ecgdatakit import FileParser

    return FileParser().parse(path)


def by_pydicom(path):
    import pydicom

    return pydicom.dcmread(path).waveform_array(0)


def strip_of(path):
    leads = ElementTree.parse(path).iterfind("StripData/WaveformData")
    return np.array([lead.text.split(",") for lead in leads], float)


def written(row, name, write, variant="", **options):
    def maker(signal, rate):
        return lambda folder: write(folder / name, signal, rate=rate, **options)

    return Specimen(row, maker(SHORT, 250), by_ecgdatakit, maker(TEN_SECONDS, 500), variant=variant)


def aecg(path, signal, rate):
    return write_aecg(path, series(sequence_set(mdc(signal), step=f'value="{1 / rate}" unit="s"')))


SPECIMENS = [
    Specimen("DICOM waveform", copy_of(SAMPLES / "ecg" / "measurements-and-birth-date.dcm"), by_pydicom),
    Specimen("MUSE XML", copy_of(ECGS / "muse-utf-16.xml"), by_ecgdatakit),
    Specimen("CardioSoft XML", copy_of(ECGS / "cardiosoft.xml"), strip_of),
    written("Philips Sierra XML", "ecg.xml", write_philips, "XLI"),
    written("Philips Sierra XML", "ecg.xml", write_philips, "Base64", form="base64"),
    written("HL7 aECG", "ecg.xml", aecg),
    written("SCP-ECG", "ecg.scp", write_scp, "default Huffman table"),
    written(
        "SCP-ECG", "ecg.scp", write_scp, "own tables, less a beat", huffman="custom", beats=[(0, 5, 20, 40)]
    ),
]
