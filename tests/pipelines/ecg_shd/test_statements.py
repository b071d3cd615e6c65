from pathlib import Path

import pandas as pd
import pydicom
import pytest

from chordae.tables.table import Table
from chordae_pipelines.ecg_shd.columns import complete
from chordae_pipelines.ecg_shd.statements import findings_of
from pipelines.ecg_shd.files import ADULT, microvolts, score, write_muse
from recordings.samples import SAMPLES, item

SIGNAL = microvolts()
PACED = [
    "Ventricular-paced rhythm",
    "AV dual-paced rhythm with prolonged AV conduction",
    "Atrial-sensed ventricular-paced rhythm",
    "Atrial-paced rhythm with occasional ventricular-paced complexes",
    "Atrial-paced complexes; A-V dual-paced complexes",
    "Atrial and ventricular pacing",
    "Ventricular and atrial pacing",
    "AV sequential or dual chamber electronic pacemaker",
    "Atrial pacing. Biventricular pacemaker detected",
    "Afib/flutter and V-paced complexes",
    "A-paced, V-paced",
    "Pacemaker",
    "Demand pacing",
    "In a paced rhythm",
    "Pacemaker rhythm - no further analysis",
    "No further analysis attempted due to paced rhythm",
    "Non-specific T wave abnormality ventricular paced rhythm",
    "No atrial pacing, ventricular pacing",
    "No pacemaker capture",
    "Electronic ventricular pacemaker has replaced Sinus rhythm",
]
NOT_PACED = [
    "Atrial-paced rhythm",
    "ATRIAL PACED RHYTHM WITH PREMATURE VENTRICULAR COMPLEXES",
    "Electronic atrial pacemaker",
    "Demand atrial pacing; Pacemaker rhythm - no further analysis",
    "A-paced, V-sensed",
    "Atrial-paced ventricular-sensed rhythm",
    "Dual chamber pacemaker, pacing in the atrium",
    "Sinus rhythm with premature atrial complexes (PACs)",
    "Wandering atrial pacemaker",
    "Wandering pacemaker",
    "No ventricular pacing",
    "No evidence of pacemaker spikes",
    "Not paced",
    "Non-paced rhythm",
    "Pacemaker: no",
    "Ventricular-paced complexes are no longer present",
    "Sinus rhythm has replaced Electronic ventricular pacemaker",
    "Irregularly spaced beats",
]


def flag(path, name):
    table = Table(Path("manifest.csv"), pd.DataFrame({"patient_id": ["P1"], "path": [path.name]}))
    return complete(table, path.parent, [name], ()).binary(name).item()


@pytest.mark.parametrize("statement", [*PACED, *NOT_PACED])
def test_only_pacing_that_may_be_ventricular_counts(tmp_path, statement):
    assert flag(write_muse(tmp_path / "a.xml", SIGNAL, statement=statement), "paced") == (statement in PACED)


@pytest.mark.parametrize(
    ("statement", "is_poor"),
    [
        ("Baseline artifact", True),
        ("No P waves, artifact", True),
        ("Suspect arm lead reversal", True),
        ("Cannot be interpreted", True),
        ("No significant artifact", False),
        ("No limb lead reversal", False),
        ("Atrial pacing artifact", False),
    ],
)
def test_a_denied_fault_is_none(tmp_path, statement, is_poor):
    assert flag(write_muse(tmp_path / "a.xml", SIGNAL, statement=statement), "poor_quality") == is_poor


def test_muse_builds_a_statement_from_parts(tmp_path):
    def paced(*parts):
        ending = "<StmtFlag>ENDSLINE</StmtFlag>"
        lines = [f"{ending * text.endswith('$')}<StmtText>{text.rstrip('$')}</StmtText>" for text in parts]
        path = write_muse(tmp_path / "a.xml", SIGNAL, statement="X")
        joined = "</DiagnosisStatement><DiagnosisStatement>".join(lines)
        path.write_bytes(path.read_bytes().replace(b"<StmtText>X</StmtText>", joined.encode()))
        return flag(path, "paced")

    assert not paced("Sinus rhythm", "has replaced", "Electronic ventricular pacemaker$")
    assert paced("Atrial fibrillation", "has replaced", "Sinus rhythm$", "Ventricular-paced complexes$")


@pytest.mark.parametrize("words", ["Atrial paced rhythm", "Ventricular paced rhythm"])
@pytest.mark.parametrize("place", ["UnformattedTextValue", "ConceptCodeSequence", "ConceptNameCodeSequence"])
def test_a_dicom_statement_is_text_or_a_code(tmp_path, words, place):
    dataset = pydicom.dcmread(SAMPLES / "ecg/padding-zero.dcm")
    value = [item(CodeMeaning=words)] if place.endswith("Sequence") else words
    dataset.WaveformAnnotationSequence = [item(**{place: value})]
    dataset.save_as(tmp_path / "a.dcm")
    assert flag(tmp_path / "a.dcm", "paced") == words.startswith("V")


def test_the_released_model_scores_an_atrial_paced_ecg(released, tmp_path):
    write_muse(tmp_path / "a.xml", SIGNAL, statement="Atrial-paced rhythm")
    assert score(released, tmp_path, [ADULT | {"path": "a.xml"}]).predictions["p_shd"].notna().all()


@pytest.mark.parametrize("between", ["\r", " *** "])
def test_a_comparison_with_an_earlier_ecg_does_not_hide_the_next_statement(between):
    report = f"Sinus rhythm has replaced atrial flutter{between}Poor data quality"
    assert findings_of(pd.Series([report]))["poor_quality"].item() == 1
