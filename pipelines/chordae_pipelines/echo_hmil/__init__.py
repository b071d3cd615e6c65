"""Hierarchical multiple-instance learning over the cine clips of an echocardiographic examination."""

from pathlib import Path

from chordae.pipeline import Part, Pipeline

pipeline = Pipeline(
    presets=Path(__file__).parent / "presets",
    preparation_params=Part("chordae.features.params:Preparation"),
    model_params=Part(f"{__name__}.params:EchoParams"),
    datasets={"camus": Part(f"{__name__}.camus:read"), "camus-phases": Part(f"{__name__}.camus:read_phases")},
    for_labels=Part(f"{__name__}.for_labels:suit_labels"),
    synthesise=Part(f"{__name__}.synthetic:synthesise"),
    representation=Part("chordae.model.clips_or_features:CLIPS_OR_FEATURES"),
    method=Part(f"{__name__}.method:EchoMethod"),
    export=Part(f"{__name__}.graphs:export"),
    planning=Part(f"{__name__}.planning:RULES"),
    sections=Part(f"{__name__}.report:sections"),
)
