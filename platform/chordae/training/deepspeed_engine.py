"""The loop's engine inside a Ray Train worker."""

from functools import partial
from pathlib import Path

import deepspeed
import torch
from deepspeed.runtime.fp16.loss_scaler import LossScaler
from deepspeed.runtime.zero.config import ZeroStageEnum
from deepspeed.utils import safe_get_full_grad, safe_set_full_grad
from deepspeed.utils.tensor_fragment import fragment_address
from torch import Tensor, distributed, nn
from torch.nn import functional as F

from chordae.core.device import chosen_device
from chordae.model.method import Batch, Output
from chordae.model.recipe import Training
from chordae.training.clipping import clip_members
from chordae.training.engine import Value, Weights, host_copy
from chordae.training.optimiser import optimiser_for
from chordae.training.short_convolutions import guard_short_convolutions


class DeepSpeedEngine:
    def __init__(self, network: nn.Module, settings: Training) -> None:
        # Otherwise the first start on a CPU probes every operator and builds one, with a C++ compiler.
        deepspeed.ops.__compatible_ops__ = {}
        self.network, self._settings, self._buffers_differ = network, settings, False
        self.rank, self.workers = distributed.get_rank(), distributed.get_world_size()
        self.optimiser: torch.optim.Optimizer
        self.deepspeed, self.optimiser, _, _ = deepspeed.initialize(
            model=network, optimizer=optimiser_for(network, settings), config=_config(settings)
        )
        self.device: torch.device = self.deepspeed.device
        if self.device.type == "cpu":
            guard_short_convolutions(network)

    def forward(self, batch: Batch) -> Output:
        if self._buffers_differ and not self.network.training:
            self._share_buffers()
        self._buffers_differ = self.network.training
        return self.deepspeed({name: tensor.to(self.device) for name, tensor in batch.items()})

    def learn(self, loss: Tensor) -> None:
        self.deepspeed.backward(loss)
        if self._settings.clip_norm and self.deepspeed.is_gradient_accumulation_boundary():
            clip_members(self.network, self._settings.clip_norm, safe_get_full_grad, self._set_gradient)
        self.deepspeed.step()

    def gather(self, value: Value) -> list[Value]:
        values = [value] * self.workers
        distributed.all_gather_object(values, value)
        return values

    def weights(self) -> Weights:
        """ZeRO-3 gathers one tensor at a time, since a GPU may have no room for all beside its shards."""
        weights = {}
        for name, tensor in self.network.state_dict(keep_vars=True).items():
            with deepspeed.zero.GatheredParameters([tensor]):
                weights[name] = host_copy(tensor)
        return weights

    @torch.no_grad()
    def load(self, weights: Weights) -> None:
        for name, tensor in self.network.state_dict(keep_vars=True).items():
            with deepspeed.zero.GatheredParameters([tensor], modifier_rank=0):
                tensor.copy_(weights[name])
        self._buffers_differ = True

    def load_shards(self, folder: Path, tag: str) -> None:
        """DeepSpeed's own loader would run whatever code a file on shared storage holds."""
        self.deepspeed.checkpoint_engine.load = partial(torch.load, weights_only=True)
        with torch.serialization.safe_globals([LossScaler, ZeroStageEnum, fragment_address]):
            self.deepspeed.load_checkpoint(folder, tag)

    def _set_gradient(self, parameter: nn.Parameter, gradient: Tensor) -> None:
        if self._settings.zero_stage == 3:  # it pads a tensor to equal shards, and its setter does not
            gradient = F.pad(gradient.flatten(), (0, -gradient.numel() % self.workers))
        safe_set_full_grad(parameter, gradient)

    def _share_buffers(self) -> None:
        """Each worker has its own batch statistics, while the model and its checkpoints keep the first's."""
        for buffer in self.network.buffers():
            if buffer.is_floating_point():
                distributed.broadcast(shared := buffer.contiguous(), 0)
                buffer.copy_(shared)


def _config(settings: Training) -> dict[str, object]:
    # The default buckets of 5e8 elements would take gigabytes for a model of kilobytes.
    bucket = 5_000_000
    offloaded = {"none": [], "optimiser": ["optimizer"], "all": ["optimizer", "param"]}[settings.offload]
    to_host = {"device": "cpu", "pin_memory": chosen_device() == "cuda"}
    return {
        "train_batch_size": settings.batch_size,
        "gradient_accumulation_steps": settings.accumulation,
        "gradient_clipping": 0.0,  # 1.0 by default, and over all members at once
        "zero_optimization": {
            "stage": settings.zero_stage,
            "reduce_bucket_size": bucket,
            "allgather_bucket_size": bucket,
            **{f"offload_{part}": to_host for part in offloaded},
        },
        "zero_force_ds_cpu_optimizer": False,  # torch's fused Adam needs no compiler
        # Autocast keeps the weights and the normalisers' statistics in fp32.
        "torch_autocast": {"enabled": settings.precision == "bf16", "dtype": "bfloat16"},
    }
