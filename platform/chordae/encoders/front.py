"""What comes before an encoder's last layers, as an encoder whose features are the activations there."""

from dataclasses import replace

from torch import Tensor

from chordae.encoders.encoder import Encoder, Network, identity_of
from chordae.encoders.layers import first_of_last, layers_of, require_exact_cut, run_until


class Front(Network):
    """With None for the `last` layers it holds no layer, and gives its input."""

    def __init__(self, whole: Network, last: int | None) -> None:
        super().__init__()
        self.whole, self.last = whole, last
        self.takes_clips, self.architecture = whole.takes_clips, whole.architecture
        self.required_preparation = whole.required_preparation
        layers = layers_of(whole)
        self.stop = layers[first_of_last(layers, last)][0] if last else None

    def adapt_to(self, size: int) -> None:
        self.whole.adapt_to(size)

    def fold_batch_norms(self) -> None:
        self.whole.fold_batch_norms()

    def check(self, example: Tensor) -> Tensor:
        """As `forward`, but it raises `UnusableEncoderError` unless the last layers can go on from here."""
        return require_exact_cut(self.whole, self.last, example) if self.last else example

    def forward(self, inputs: Tensor) -> Tensor:
        return (run_until(self.whole, self.stop, inputs) if self.stop else inputs).contiguous()


def front_of(encoder: Encoder, last: int | None) -> Encoder:
    """Its identity covers the last layers too, so the store's keys stand for every pretrained weight."""
    front, preprocessing = Front(encoder.model, last).eval(), encoder.preprocessing
    if not last:  # pixels are left from 0 to 1, for augmentation
        preprocessing = replace(preprocessing, mean=(0.0, 0.0, 0.0), std=(1.0, 1.0, 1.0))
    identity = identity_of({"encoder": encoder.identity, "before": front.stop}, None, {})
    return replace(encoder, model=front, preprocessing=preprocessing, identity=identity)
