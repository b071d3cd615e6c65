"""Writes masks as annotation tools do: by highdicom and pycocotools, or else to the format's description."""

import gzip
import json

import numpy as np
import pydicom

from recordings.samples import SAMPLES, item

MASKS = SAMPLES / "masks"


def box(left, top, right, bottom):
    return [left, top, right, top, right, bottom, left, bottom]


def coco(path, pictures, categories=("LV", "LA"), size=(30, 40), first=1):
    """`pictures` has, by file name, pairs of a category and a segmentation."""
    ids = {name: at for at, name in enumerate(categories, first)}
    content = {
        "annotations": [
            {"image_id": at, "category_id": ids[name], "segmentation": segmentation}
            for at, shapes in enumerate(pictures.values())
            for name, segmentation in shapes
        ],
        "images": [
            {"id": at, "file_name": name, "height": size[0], "width": size[1]}
            for at, name in enumerate(pictures)
        ],
        "categories": [{"id": at, "name": name} for name, at in ids.items()],
    }
    path.write_text(json.dumps(content))
    return path


def run_lengths(mask):
    from pycocotools.mask import encode

    found = encode(np.asfortranarray(mask, np.uint8))
    return {"size": list(mask.shape), "counts": found["counts"].decode()}


def labelme(path, shapes, picture="a.png"):
    """Each shape is a label, a type, points, and perhaps a mask."""
    shapes = [dict(zip(("label", "shape_type", "points", "mask"), each, strict=False)) for each in shapes]
    path.write_text(json.dumps({"shapes": shapes, "imagePath": picture, "imageHeight": 30, "imageWidth": 40}))
    return path


def cvat(path, body, meta=""):
    labels = "".join(f"<label><name>{name}</name></label>" for name in ("background", "LV", "LA"))
    path.write_text(
        f"<annotations><meta><task><labels>{labels}</labels>{meta}</task></meta>{body}</annotations>"
    )
    return path


def slicer(path, layers, segments, corner=(0, 0, 0), whole=None, step=1):
    """`layers` is (frames, height, width, layers), and a segment is its name, layer and value."""
    *size, depth = layers.shape
    listed = depth > 1
    x, y, z = corner
    lines = [
        "NRRD0004\ntype: unsigned char\nspace: left-posterior-superior\nencoding: gzip",
        f"dimension: {3 + listed}",
        f"sizes: {f'{depth} ' * listed}{' '.join(map(str, size[::-1]))}",
        f"kinds: {'list ' * listed}domain domain domain",
        f"space directions: {'none ' * listed}({step},0,0) (0,{step},0) (0,0,1)",
        f"space origin: ({x},{y},{z})\nSegmentation_ReferenceImageExtentOffset:={x} {y} {z}",
    ]
    if whole:
        extent = "".join(f"0;{length - 1};" for length in whole[::-1])
        geometry = f"Reference image geometry|-1;0;0;0;0;-1;0;0;0;0;1;0;0;0;0;1;{extent}|Image geometry.&"
        lines.append(f"Segmentation_ConversionParameters:=Smoothing factor|0.5|Smoothing.&{geometry}")
    for at, (name, layer, value) in enumerate(segments):
        fields = {"ID": f"Segment_{at}", "Name": name, "Layer": layer, "LabelValue": value}
        lines += [f"Segment{at}_{key}:={text}" for key, text in fields.items() if text is not None]
    path.write_bytes("\n".join([*lines, "\n"]).encode() + gzip.compress(layers.astype(np.uint8).tobytes()))
    return path


def cine(path, frames, height, width):
    dataset = pydicom.dcmread(MASKS / "image.dcm")
    del dataset.SequenceOfUltrasoundRegions
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = (
        pydicom.uid.UltrasoundMultiFrameImageStorage
    )
    pixels = np.random.default_rng(0).integers(255, size=(frames, height, width), dtype=np.uint8)
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8)
    dataset.FrameTime, dataset.FrameIncrementPointer = 40, 0x00181063
    dataset.save_as(path)
    return path


def dicom_seg(path, source, masks, names, kind="BINARY", **options):
    """`masks` is (frames, height, width, segments)."""
    from highdicom import UID, seg
    from pydicom.sr.codedict import codes

    segments = [
        seg.SegmentDescription(at, name, codes.SCT.Tissue, codes.SCT.Heart, "MANUAL")
        for at, name in enumerate(names, 1)
    ]
    maker = ("Synthetic", "Phantom", "1", "1")
    image = pydicom.dcmread(source)
    # highdicom takes several frames only if they have places.
    image.PatientName, image.FrameOfReferenceUID = "P^1", UID()
    image.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
            PixelMeasuresSequence=[item(PixelSpacing=[1, 1], SliceThickness=1)],
        )
    ]
    image.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, at])]) for at in range(len(masks))
    ]
    seg.Segmentation([image], masks, kind, segments, UID(), 2, UID(), 1, *maker, **options).save_as(path)
    return path
