"""torch_ecg's network on Ribeiro's ResNet, at 100 Hz, with random crops and a mean over crops to predict."""

import numpy as np
import torch
import wfdb
from budget import OUT, TEST, TRAINING, fit
from scipy.signal import butter, resample_poly, sosfiltfilt
from torch import Tensor
from torch.nn import functional as F
from torch_ecg.model_configs import ECG_CRNN_CONFIG
from torch_ecg.models import ECG_CRNN
from torch_ecg.utils.utils_nn import adjust_cnn_filter_lengths

RATE, CROP = 100, 512


def read(paths: list[str]) -> Tensor:
    """(records, leads, samples), in mV."""
    signals = []
    for path in paths:
        signal, fields = wfdb.rdsamp(path.removesuffix(".hea"))
        resampled = resample_poly(np.nan_to_num(signal.T), RATE, fields["fs"], axis=1)
        signals.append(sosfiltfilt(butter(2, 0.5, "highpass", fs=RATE, output="sos"), resampled))
    return torch.from_numpy(np.stack(signals)).float()


def loss_of(cases: Tensor) -> Tensor:
    crops = signals.unfold(2, CROP, 1)[cases, :, torch.randint(signals.shape[2] - CROP, cases.shape)]
    gain, kept = 1 + 0.1 * torch.randn(len(cases), 1, 1), torch.rand(len(cases), 12, 1) > 0.1
    return F.l1_loss(network(crops * gain * kept)[:, 0].float(), (ages[cases] - ages.mean()) / ages.std())


config = adjust_cnn_filter_lengths(ECG_CRNN_CONFIG, RATE)
config.cnn.name = "resnet_nature_comm"
network = ECG_CRNN(["age"], 12, config)
signals, ages = read(TRAINING["path"]), torch.tensor(TRAINING["age"].to_numpy(np.float32))
fit(network, loss_of, rate=1e-3, batch=32)
with torch.no_grad():
    crops = read(TEST["path"]).unfold(2, CROP, CROP // 4).unbind(2)
    estimates = torch.stack([network(crop)[:, 0] for crop in crops]).mean(dim=0)
np.save(OUT, (estimates * ages.std() + ages.mean()).numpy())
