"""EchoNext-Mini: structural heart disease, or any other labels, from a 12-lead ECG."""

from pathlib import Path

from chordae.pipeline import Part, Pipeline

pipeline = Pipeline(
    presets=Path(__file__).parent / "presets",
    preparation_params=Part(f"{__name__}.params:Preparation"),
    model_params=Part(f"{__name__}.params:EcgParams"),
    datasets={
        "mimic-iv": Part(f"{__name__}.mimic.cohort:read"),
        "echonext": Part(f"{__name__}.datasets.echonext:read"),
        "ptbxl": Part(f"{__name__}.datasets.ptbxl:read"),
        "physionet-challenge": Part(f"{__name__}.datasets.physionet_challenge:read"),
    },
    definitions={"mimic-iv": Path(__file__).parent / "mimic" / "templates" / "definitions.yaml"},
    complete=Part(f"{__name__}.columns:complete"),
    for_labels=Part(f"{__name__}.for_labels:suit_labels"),
    planning=Part(f"{__name__}.planning:RULES"),
    synthesise=Part(f"{__name__}.synthetic.cohort:synthesise"),
    representation=Part(f"{__name__}.waveforms:WAVEFORMS"),
    method=Part(f"{__name__}.method:EcgMethod"),
    export=Part(f"{__name__}.export:export"),
    importer=Part(f"{__name__}.released:import_checkpoint"),
)
