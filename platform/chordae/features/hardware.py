"""The precision that this machine computes fastest."""

import torch

from chordae.features.params import Precision


def best_precision() -> Precision:
    """bf16 where the hardware has instructions for it. Emulated, it is slower than fp32."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bf16" if native else "fp32"
