"""What the store holds for this pipeline."""

from chordae.features.text_removal import describe_masking
from chordae.model.decoded import decoded_by
from chordae_pipelines.echo_seg.grey_frames import decode
from chordae_pipelines.echo_seg.params import Preparation


def _describe(preparation: Preparation) -> str:
    return (
        f"Every frame was made grey and stretched to {preparation.size} pixels a side. "
        f"{describe_masking(preparation)}"
    )


GREY_FRAMES = decoded_by(decode, _describe)
