"""Sources for `predict --dicom`, and its files as highdicom, DCMTK and dicom3tools read them."""

import shutil
import subprocess

import highdicom
import pytest
from pydicom import dcmread, uid

from chordae_pipelines.echo_hmil.cine_files import write_dicom


def write_source(path, cine, study="1.2.3", **tags):
    """`cine` is RGB. It lacks every attribute of type 2 that `tags` does not give, as if anonymised."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tags = {"StudyInstanceUID": study, "SeriesInstanceUID": f"{study}.1", **tags}
    write_dicom(path, cine, uid.ExplicitVRLittleEndian, **tags)
    return path


def files_of(folder, modality):
    return sorted(path for path in folder.glob("*.dcm") if dcmread(path).Modality == modality)


def groups_of(report):
    return highdicom.sr.srread(report).content.get_image_measurement_groups()


def results_in(report):
    """By group, and then by the name of each number or category. A private term is given in full."""

    def text(code):
        return code.value if code.scheme_designator == "99CHORDAE" else code.meaning

    results = {}
    for group in groups_of(report)[1:]:
        values = results.setdefault(group.tracking_identifier, {})
        values |= {text(each.name): each.value for each in group.get_measurements()}
        values |= {text(each.name): text(each.value) for each in group.get_qualitative_evaluations()}
    return results


def comments_in(report):
    return " ".join(
        item.value for item in groups_of(report)[0][0].ContentSequence if item.name.value == "121106"
    )


def cited_by(report):
    (study,) = dcmread(report).CurrentRequestedProcedureEvidenceSequence
    cited = (item for series in study.ReferencedSeriesSequence for item in series.ReferencedSOPSequence)
    return {item.ReferencedSOPInstanceUID for item in cited}


def run_tool(tool, *arguments):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed: it comes with DCMTK or dicom3tools")
    done = subprocess.run([tool, *map(str, arguments)], capture_output=True, text=True, errors="replace")
    return done.returncode, done.stdout, done.stderr.splitlines()


def errors_in(*paths):
    """All that the other implementations have against these files, alone and together."""
    errors = [line for line in run_tool("dcentvfy", *paths)[2] if "Error" in line]
    for path in paths:
        errors += [line for line in run_tool("dciodvfy", path)[2] if "Error" in line]
        status, _, lines = run_tool("dsrdump" if dcmread(path).Modality == "SR" else "dcmdump", path)
        errors += [f"exit status {status}"] * bool(status)
        errors += [
            line for line in lines if "VR checker does not support this Specific Character Set" not in line
        ]
    return errors
