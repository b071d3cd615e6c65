import torch
from torch import nn
from torch.nn import functional as F

from chordae.model.classifier import Classifier
from chordae.model.method import with_targets
from chordae.tasks.data import Data


class Echoing(Classifier):
    """Its logits are its first recording."""

    def module(self, outputs):
        class First(nn.Module):
            def forward(self, arrays, mask):
                return arrays[:, 0]

        return First()

    def describe(self):
        return ""


def test_binary_labels_and_classes_get_torchs_losses_and_an_unknown_label_none():
    logits = 8 * torch.randn(5, 4, generator=torch.Generator().manual_seed(0))
    binary, classes = torch.tensor([1, 0, torch.nan, 1, 0]), torch.tensor([0, 2, 1, 1, 0])
    labels = torch.cat([binary[:, None], F.one_hot(classes)], dim=1)
    labels[4, 1:] = torch.nan
    batch = {"arrays": logits[None, :, None], "mask": torch.ones(1, 5, 1), "labels": labels[None]}
    data = Data(labels=("sick", "lesion"), classes={"lesion": ("a", "b", "c")})
    probability, loss = Echoing(None, with_targets({}, Echoing, data)).network([0])(batch)

    first = F.binary_cross_entropy_with_logits(logits[:, 0], binary, reduction="none").nan_to_num()
    second = F.cross_entropy(logits[:, 1:], classes, reduction="none") * torch.tensor([1, 1, 1, 1, 0])
    torch.testing.assert_close(loss[0], (first + second) / 2)
    expected = torch.cat([logits[:, :1].sigmoid(), logits[:, 1:].softmax(dim=1)], dim=1)
    torch.testing.assert_close(probability[0].float(), expected)
