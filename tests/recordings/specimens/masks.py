import json
from xml.etree import ElementTree as ET

import numpy as np
import pydicom

from chordae.recordings.masks.inspection import read_mask
from recordings import mask_writers as write
from recordings.specimens import Specimen, copy_of


def values(path):
    return read_mask(path)[-1]


def as_json(path):
    return json.loads(path.read_bytes())


def by_pycocotools(path):
    from pycocotools import mask

    content = as_json(path)
    size = content["images"][0]["height"], content["images"][0]["width"]
    shapes = [each["segmentation"] for each in content["annotations"]]
    return [mask.decode(each if isinstance(each, dict) else mask.frPyObjects(each, *size)) for each in shapes]


def by_simpleitk(path):
    import SimpleITK as sitk  # noqa: N813

    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def by_pydicom(path):
    return pydicom.dcmread(path).pixel_array


def discs(frames, height, width):
    """(frames, height, width, 2): a disc, and the ring round it."""
    rows, columns = np.ogrid[:height, :width]
    reach = np.hypot(rows - height / 2, columns - width / 2) / height
    return np.tile(np.dstack([reach < 0.2, (reach >= 0.2) & (reach < 0.3)]), (frames, 1, 1, 1))


def compressed(folder, size=(30, 40)):
    shapes = [("LV", write.run_lengths(discs(1, *size)[0, ..., 0]))]
    return write.coco(folder / "coco.json", {"a.png": shapes}, size=size)


def layered(folder, size=(2, 30, 40)):
    return write.slicer(folder / "a.seg.nrrd", discs(*size), [("LV", 0, 1), ("wall", 1, 1)], whole=size)


def seg(kind, size=(2, 15, 21)):
    def make(folder):
        source = write.cine(folder / "cine.dcm", *size)
        return write.dicom_seg(folder / "seg.dcm", source, discs(*size), ["LV", "wall"], kind)

    return make


def sample(name):
    return copy_of(write.MASKS / name)


CINE = (30, 600, 800)
SPECIMENS = [
    Specimen("COCO", sample("coco.json"), by_pycocotools, variant="polygons", read=values),
    Specimen(
        "COCO",
        compressed,
        by_pycocotools,
        lambda folder: compressed(folder, CINE[1:]),
        variant="run lengths",
        read=values,
    ),
    Specimen("CVAT", sample("cvat.xml"), ET.parse, read=values),
    Specimen("labelme", sample("labelme.json"), as_json, read=values),
    Specimen("Slicer segmentation", layered, by_simpleitk, lambda folder: layered(folder, CINE), read=values),
    *(
        Specimen("DICOM SEG", seg(kind), by_pydicom, seg(kind, CINE), variant=kind.lower(), read=values)
        for kind in ("BINARY", "LABELMAP")
    ),
]
