"""Naming the structures of a mask, and checking the masks against those names."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import chordae
from chordae.cohort.manifest import read_manifest
from chordae.study.loading import parse_data
from chordae.tasks.file_labels import declare_file_labels
from chordae.tasks.manifest import examine_manifest
from chordae.tasks.masks.annotations import Annotation
from chordae_pipelines.echo_seg import pipeline

HEART = ["cavity=1", "wall=2", "atrium=7"]


def declared(*options, dataset="camus"):
    section = {"labels": [], "masks": {}}
    declare_file_labels(section, options, pipeline.structures.get(dataset, {}))
    return parse_data(section, "the options")


def manifest(folder, *values):
    """A still for each list of values, whose mask has a band of each."""
    for number, bands in enumerate(values):
        mask = np.zeros((48, 48), np.uint8)
        for at, value in enumerate(bands):
            mask[4 + 8 * at : 12 + 8 * at, 8:40] = value
        Image.fromarray(mask).save(folder / f"{number}_gt.png")
        Image.fromarray(np.random.default_rng(number).integers(255, size=(48, 48), dtype=np.uint8)).save(
            folder / f"{number}.png"
        )
    rows = [
        {"patient_id": f"p{at}", "path": f"{at}.png", "mask_path": f"{at}_gt.png"}
        for at in range(len(values))
    ]
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ((), ["mask"]),
        (("Atrium", "cavity"), ["cavity", "atrium"]),
        (("cavity", "myocardium", "atrium"), ["cavity", "myocardium", "atrium", "epicardium"]),
        (("cavity=3", "myocardium"), ["myocardium", "cavity"]),
        (("blood = cavity + atrium", "cavity", "atrium"), ["cavity", "atrium", "blood"]),
    ],
)
def test_camus_knows_its_structures_and_their_union(options, names):
    assert [target.name for target in declared(*options).targets] == names


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("a=1", "A=2"), "A is named twice"),
        (("a=1", "b=1"), "a and b both have the value 1"),
        (("a=0",), "greater than or equal to 1"),
        (("a=1.5",), "name a structure of the masks with its value"),
        (("valve",), "knows these by name alone: cavity"),
        (("=1",), "cannot name a structure"),
        (("epicardium", "cavity"), "epicardium needs myocardium"),
        (("a=1", "both=a+a"), "two or more different structures"),
    ],
)
def test_a_doubtful_name_or_value_is_refused(options, cause):
    with pytest.raises(chordae.InputError, match=cause):
        declared(*options)


def test_a_frame_may_lack_a_structure_and_the_others_are_background(tmp_path):
    table = read_manifest(manifest(tmp_path, [7, 1, 2, 3], [2]))
    found = examine_manifest(table, tmp_path, declared(*HEART), ()).files["annotation"].map(Annotation.parse)
    assert [each.labels(0)[8:40:8, 20].tolist() for each in found] == [[3, 1, 2, 0], [2, 0, 0, 0]]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (([1, 2], [1, 2]), r"rows? 2.*no mask holds the structure atrium, whose value is given as 7"),
        (([1, 2, 7], [1, 9]), r"row 3.*the value 9"),
        (([1, 2, 7], [255]), r"row 3.*cannot say if it is of value 1 or 2 or 7"),
        (([1, 2, 7], [3]), r"row 3.*no pixel of value 1 or 2 or 7"),
    ],
)
def test_validate_names_the_rows_of_masks_that_do_not_fit_the_names(tmp_path, values, cause):
    with pytest.raises(chordae.InputError, match=f"(?s){cause}"):
        chordae.validate(manifest(tmp_path, *values), label=HEART)
