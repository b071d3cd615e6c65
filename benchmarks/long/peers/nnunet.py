"""nnU-Net in 2D, with its own planning, network, augmentation, loss and optimiser.

It is made for hours of a GPU. To suit minutes of a CPU, it gets frames of 128 pixels, batches of 4, a lower
momentum, small rotations, no mirroring, and a schedule that follows the clock.
"""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK
import torch
from budget import OUT, TEST, TRAINING, precision, progress
from PIL import Image
from torch.nn import functional as F

SIZE, DATASET, NAME = 128, 1, "Dataset001_Echo"
LABELS = {"background": 0, "cavity": 1, "myocardium": 2, "atrium": 3}


def read(path: str) -> Image.Image:
    return Image.fromarray(SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path)).squeeze().astype(np.uint8))


def preprocess(raw: Path) -> dict:
    """Returns the plans."""
    from nnunetv2.dataset_conversion.generate_dataset_json import generate_dataset_json
    from nnunetv2.experiment_planning import plan_and_preprocess_api as api

    for folder in ("imagesTr", "labelsTr"):
        (raw / folder).mkdir(parents=True)
    for index, case in TRAINING.iterrows():
        read(case.path).resize((SIZE, SIZE)).save(raw / f"imagesTr/{index}_0000.png")
        read(case.mask_path).resize((SIZE, SIZE), Image.Resampling.NEAREST).save(
            raw / f"labelsTr/{index}.png"
        )
    generate_dataset_json(str(raw), {0: "echo"}, LABELS, len(TRAINING), ".png")
    processes = len(os.sched_getaffinity(0))
    api.extract_fingerprint_dataset(DATASET, num_processes=processes, verbose=False)
    plans, name = api.plan_experiment_dataset(DATASET)
    api.preprocess_dataset(DATASET, name, ("2d",), (processes,))
    return plans


def train(plans: dict, described: dict) -> Any:
    from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
    from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer

    class Trainer(nnUNetTrainer):
        def configure_rotation_dummyDA_mirroring_and_inital_patch_size(self) -> tuple:  # noqa: N802
            return (-0.25, 0.25), False, np.array([SIZE, SIZE]), None

    os.environ.update(nnUNet_n_proc_DA="0")  # processes for augmentation would starve the training
    plans["configurations"]["2d"]["batch_size"] = 4
    trainer = Trainer(plans | {"continue_training": False}, "2d", "all", described, torch.device("cpu"))
    trainer.on_train_start()
    trainer.network.train().to(memory_format=torch.channels_last)
    for done in progress(to_predict=30):
        trainer.optimizer.param_groups[0].update(lr=3 * trainer.initial_lr * (1 - done) ** 0.9, momentum=0.9)
        batch = next(trainer.dataloader_train)
        with precision():
            trainer.train_step(batch)
    trainer.set_deep_supervision_enabled(False)
    predictor = nnUNetPredictor(device=trainer.device, allow_tqdm=False)
    trained = trainer.plans_manager, trainer.configuration_manager, [trainer.network.state_dict()]
    predictor.manual_initialization(trainer.network, *trained, described, "nnUNetTrainer", None)
    return predictor


def segment(predictor: Any, frame: Image.Image) -> np.ndarray:
    pixels = np.array(frame.resize((SIZE, SIZE)), np.float32)[None, None]
    _, shares = predictor.predict_single_npy_array(pixels, {"spacing": (999, 1, 1)}, None, None, True)
    enlarged = F.interpolate(torch.from_numpy(shares), frame.size[::-1], mode="bilinear")
    return enlarged[:, 0].argmax(dim=0).byte().numpy()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # nnU-Net reads these as it is imported.
        os.environ |= {f"nnUNet_{part}": f"{scratch}/{part}" for part in ("raw", "preprocessed", "results")}
        raw = Path(scratch, "raw", NAME)
        predictor = train(preprocess(raw), json.loads((raw / "dataset.json").read_text()))
        np.save(OUT, np.stack([segment(predictor, read(path)) for path in TEST["path"]]))
