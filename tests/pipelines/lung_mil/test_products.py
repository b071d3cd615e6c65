import pytest
import torch

from chordae_pipelines.lung_mil import products
from support.bags import bag_cohort, problem, trained

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")


@pytest.fixture
def through_onednn(monkeypatch):
    def switch():
        monkeypatch.setattr(products, "_HAS_AVX512", True)
        monkeypatch.setattr(products, "_LEAST_MULTIPLICATIONS", 0)

    return switch


@pytest.mark.parametrize(
    "shape", [(3, 37, 50, 9), (1, 1, 1, 1), (2, 96, 512, 64), (2, 1, 7, 3), (2, 5, 7, 1)]
)
def test_the_product_and_its_gradients_are_torchs(through_onednn, shape):
    through_onednn()
    torch.manual_seed(0)
    members, count, inputs, outputs = shape
    rows = torch.randn(count, members, inputs).requires_grad_().transpose(0, 1)
    weight = (torch.randn(members, inputs, outputs) / inputs**0.5).requires_grad_()
    fast, plain = products.stacked_product(rows, weight), rows @ weight
    assert "OneDnn" in fast.grad_fn.name()
    torch.testing.assert_close(fast, plain)
    gradients = [torch.autograd.grad(y.sin().sum(), (rows, weight)) for y in (fast, plain)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


@pytest.mark.parametrize("model", [{"normaliser": "batch_norm"}, {"head": "baseline"}], ids=str)
def test_a_head_learns_the_same_either_way(through_onednn, model):
    task = problem(bag_cohort(), model, epochs=2)
    plain = trained(task)
    through_onednn()
    torch.testing.assert_close(trained(task).scores, plain.scores, atol=1e-5, rtol=0)


def test_other_devices_and_exports_get_the_plain_product(through_onednn):
    class Product(torch.nn.Module):
        forward = staticmethod(products.stacked_product)

    through_onednn()
    rows, weight = torch.ones(2, 3, 4), torch.ones(2, 4, 5)
    assert products.stacked_product(rows.to("meta"), weight.to("meta")).shape == (2, 3, 5)
    assert "mkldnn" not in str(torch.export.export(Product(), (rows, weight)).graph)
