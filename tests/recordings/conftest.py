import pydicom
import pytest

from recordings.samples import SAMPLES


@pytest.fixture
def edited(tmp_path):
    """A copy of a sample DICOM file with these tags, after `change` has had its way with the data set."""

    def edit(sample, change=None, **tags):
        dataset = pydicom.dcmread(SAMPLES / sample)
        dataset.update(tags)
        if change:
            change(dataset)
        dataset.save_as(path := tmp_path / "edited.dcm")
        return path

    return edit
