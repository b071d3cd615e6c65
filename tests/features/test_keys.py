"""The code in the keys of the built-in representations: none is left out, and none changes unnoticed."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from chordae.core.code_hashing.dependencies import CodeDependencies
from chordae.core.code_hashing.functions import function_fingerprint
from chordae.encoders.encoder import Preprocessing
from chordae.encoders.loading import network_makers
from chordae.features.clips import decode_clip
from chordae.features.encoding import encode_recording
from chordae.features.params import Preparation
from chordae.recordings.recording import UnreadableRecordingError
from chordae_pipelines.ecg_shd import params as ecg_params
from chordae_pipelines.ecg_shd.preparation import prepare_file
from chordae_pipelines.echo_seg import params as seg_params
from chordae_pipelines.echo_seg.grey_frames import decode


def makers(library):
    return network_makers({"library": library, "name": "", "config": {}})


PINS = Path(__file__).with_name("pinned_keys.json")
SAMPLES = Path(__file__).parents[1] / "recordings" / "samples"
REPRESENTATIONS = {
    "clips": ([decode_clip], Preparation),
    "timm features": ([encode_recording, Preprocessing, *makers("timm")], Preparation),
    "transformers features": ([encode_recording, Preprocessing, *makers("transformers")], Preparation),
    "ECG waveforms": ([prepare_file], ecg_params.Preparation),
    "grey frames": ([decode], seg_params.Preparation),
}


def code_hashes():
    return {
        name: function_fingerprint(*functions, settings=settings())["code"]
        for name, (functions, settings) in REPRESENTATIONS.items()
    }


def test_no_change_costs_users_their_store_unnoticed():
    assert code_hashes() == json.loads(PINS.read_text()), (
        "After this change, users must encode their recordings again. If it is worth that, say so in the "
        f"changelog and run `python {__file__}`."
    )


@pytest.mark.parametrize("name", ["clips", "ECG waveforms", "grey frames"])
def test_every_function_that_decodes_a_sample_is_in_the_key(name):
    (function,), settings = REPRESENTATIONS[name]
    preparation, called = settings(), set()

    def decode_samples():
        for path in sorted(SAMPLES.glob("*/*")):
            with suppress(UnreadableRecordingError):
                function(path, preparation)

    def note(frame, event, argument):
        module = frame.f_globals.get("__name__", "")
        if module.startswith("chordae") and frame.f_code.co_filename != "<string>":  # made by dataclasses
            called.add((module, frame.f_code.co_qualname.partition(".<")[0]))

    decode_samples()  # so that late imports are over
    sys.settrace(note)
    try:
        decode_samples()
    finally:
        sys.settrace(None)
    reach = CodeDependencies([f"{function.__module__}:{function.__name__}"])
    assert len(called) > 20
    assert called <= {(each.module.name, each.name) for each in reach.definitions}


@pytest.mark.parametrize(
    ("library", "loader"), [("timm", "load_timm"), ("transformers", "load_transformers")]
)
def test_the_code_that_loads_an_encoder_is_in_its_features_key(library, loader):
    code = CodeDependencies([f"{each.__module__}:{each.__name__}" for each in makers(library)])
    assert {loader, "frozen"} <= {each.name for each in code.definitions}


if __name__ == "__main__":
    PINS.write_text(json.dumps(code_hashes(), indent=2) + "\n")
