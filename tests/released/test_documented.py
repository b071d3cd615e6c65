"""The imports and commands that the docs of 0.1.0 show are still there."""

from importlib import import_module
from pathlib import Path

import pytest

from support.command_lines import parse

NAMES = {
    "chordae.encoders.loading": "load_encoder load_saved_encoder save_encoder",
    "chordae.evaluation.bootstrap": "bootstrap_roc roc_band",
    "chordae.evaluation.delong": "delong paired_delong",
    "chordae.evaluation.difference": "auroc_difference",
    "chordae.evaluation.significance": "holm mcnemar resolvable_difference sign_test",
    "chordae.evaluation.small_sample": "auroc_score",
    "chordae.features.clips": "decode_clip",
    "chordae.features.encoding": "encode_recording",
    "chordae.features.extraction": "extract",
    "chordae.features.params": "Preparation",
    "chordae.model.classifier": "Classifier",
    "chordae.model.decoded": "decoded_by",
    "chordae.model.frozen_features": "FROZEN_FEATURES",
    "chordae.model.method": "Method",
    "chordae.model.scaler": "Scaler",
    "chordae.model.warping": "warped",
    "chordae.pipeline": "ModelParams Part Pipeline",
    "chordae.recordings.writing": "write_video",
    "chordae.report.blocks": "Chart Paragraph Table",
    "chordae.report.formatting": "count estimate number",
    "chordae.tables.reading": "read_table",
    "chordae.tables.writing": "write_table",
    "chordae.tracking.python_model": "ChordaeEncoder ChordaeModel",
    "chordae_store": "DamagedEntryError MissingEntryError Store key_of",
}


@pytest.mark.parametrize("module", NAMES)
def test_an_import_still_works(module):
    assert set(NAMES[module].split()) <= vars(import_module(module)).keys()


def test_every_command_is_still_understood(monkeypatch):
    monkeypatch.setenv("RAY_API_SERVER_ADDRESS", "http://127.0.0.1:8265")
    lines = Path(__file__).with_name("commands-0.1.0.txt").read_text().splitlines()
    assert len(lines) > 40
    for line in lines:
        parse(line)
