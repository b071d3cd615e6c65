"""The graphs of lung-mil, echo-hmil and echo-seg give their networks' results, at any size of input."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from io import StringIO
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import chordae
from chordae.cohort.cohort import Cohort
from chordae.cohort.manifest import read_manifest
from chordae.core.errors import InputError
from chordae.model.ensemble import Ensemble
from chordae.model.export import Graph, Graphs
from chordae.model.method import Examinations, Pictures, with_targets
from chordae.model.model_json import read_description, write_description
from chordae.model.recipe import Recipe, Training
from chordae.model.saved import load_model
from chordae.operations.export.onnx_files import write_graph
from chordae.operations.export.running import export_model
from chordae.tasks.data import Data
from chordae.tasks.masks.loss import probabilities
from chordae.tasks.masks.params import Masks
from chordae_pipelines.echo_hmil.exported import ExportedEcho
from chordae_pipelines.echo_hmil.graphs import member_graphs
from chordae_pipelines.echo_seg import graphs as seg_graphs
from chordae_pipelines.echo_seg.attention.neighbours import Window
from chordae_pipelines.echo_seg.attention.operators import local_attention
from chordae_pipelines.echo_seg.grey_frames import decode
from chordae_pipelines.echo_seg.method import SegMethod
from chordae_pipelines.echo_seg.params import Preparation
from chordae_pipelines.echo_seg.synthetic.cohort import synthesise
from chordae_pipelines.lung_mil.exported import ExportedLung
from chordae_pipelines.lung_mil.graphs import examination_graph
from support import bags, echo, phantoms
from support.exports import new_environment, run_python

pytestmark = pytest.mark.slow
RELEASED = Path(__file__).parents[1] / "released" / "0.1.0" / "models"
HEART = Masks(structures={"cavity": 1, "myocardium": 2, "atrium": 3})


def ensemble_of(method):
    """Two members, with no weight left at its start, where many are zero."""
    network = method.network([0, 1]).eval()
    torch.manual_seed(0)
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor += 0.1 * (torch.rand_like if "var" in name else torch.randn_like)(tensor)
    return Ensemble(Recipe(method.params, Training()), [0, 1], method, network)


def running(graphs, folder):
    names = [name for key, graph in graphs.items() for name in write_graph(key, graph, folder)]
    return Graphs({name: folder / f"{name}.onnx" for name in names})


def as_new(examinations):
    """With no fold, so that every member scores each."""
    cohort = examinations.cohort
    return replace(examinations, cohort=Cohort(cohort.examinations.drop(columns="fold"), cohort.recordings))


def assert_agree(ensemble, exported, graphs, examinations, folder):
    method = exported(ensemble.method.params, ensemble.method.layout)
    found, tables = replace(ensemble, method=method, network=running(graphs, folder)).predict(examinations)
    expected, expected_tables = ensemble.predict(examinations)
    assert expected.iloc[:, 2:].filter(regex="^(p|estimate)_").std().min() > 1e-4
    pd.testing.assert_frame_equal(found, expected, rtol=1e-5, atol=1e-5)
    assert tables.keys() == expected_tables.keys()
    for name, table in tables.items():
        pd.testing.assert_frame_equal(table, expected_tables[name], rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        {"normaliser": "batch_norm", "head": "baseline", "inputs": "average"},
        {"normaliser": "layer_norm", "network": "pipelines.my_networks:MaxPooling"},
        {"normaliser": "none", "no sites": True},
        {"inputs": "clinical"},
    ],
    ids=str,
)
def test_lung_mil_scores_bags_of_any_size(model, tmp_path):
    model, cohort = dict(model), bags.bag_cohort(patients=30)
    if model.pop("no sites", False):
        cohort.cohort.recordings["view"] = pd.Series(dtype="str")
    ensemble = ensemble_of(bags.problem(cohort, model).method)
    graph = examination_graph(ensemble.method, ensemble.network, 2)
    assert_agree(ensemble, ExportedLung, {"model": graph}, as_new(cohort), tmp_path)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ({"network": "pipelines.my_networks:TinyVideo", "head": "flat", "pooling": "single"}, echo.DATA),
        ({"backbone": "stored", "pooling": "views"}, echo.FRACTION),
        (echo.MOTION | {"fine_tune": "lora", "tuned_layers": 1}, echo.FRACTION),
        ({"backbone": "test_resnet", "fine_tune": "last_layers"}, echo.FRACTION),
    ],
    ids=["own backbone", "features by view", "temporal head", "fine-tuned encoder"],
)
def test_echo_hmil_scores_any_number_of_clips(model, data, tmp_path):
    cohort = replace(echo.noise_cohort([1, 2, 7, 3] * 2), data=data)
    cohort.cohort.examinations["ef"] = np.linspace(30, 70, 8)
    if model.get("backbone") == "stored":
        cohort = replace(
            cohort, arrays={key: np.float32(each[0, 0] / 99) for key, each in cohort.arrays.items()}
        )
    if model.get("backbone") == "test_resnet":
        cohort = echo.before_the_last_layer(cohort)
    ensemble = ensemble_of(echo.problem(cohort, model).method)
    graphs = member_graphs(ensemble.method, ensemble.network.members, 16)
    assert_agree(ensemble, ExportedEcho, graphs, as_new(cohort), tmp_path)


def test_echo_seg_gives_the_masks_and_measurements_of_several_structures(tmp_path):
    synthesise(tmp_path, patients=1)
    data, settings = Data(labels=(), masks=HEART), Preparation(size=64)
    cohort = phantoms.cohort_in(read_manifest(tmp_path), tmp_path, data)
    arrays = {sha256: decode(path, settings) for sha256, path in cohort.sources(tmp_path).items()}
    examinations, params = (
        Examinations(cohort, arrays, data),
        phantoms.tiny(network="u-net", unet_widths=(8, 8)),
    )
    ensemble = ensemble_of(
        SegMethod(params, with_targets(SegMethod.layout_for(params, examinations), SegMethod, data))
    )
    for member in ensemble.network.members:  # so that each structure wins somewhere
        logits = member.logits(
            torch.from_numpy(next(iter(arrays.values()))[None, :1, ..., 0] / np.float32(255))
        )
        member.network.head.bias.data -= logits.detach().mean(dim=(0, 1, 3, 4))
    export = seg_graphs.export(replace(load_model(RELEASED / "echo-seg"), ensemble=ensemble), tmp_path)
    method = export.method(params, ensemble.method.layout | export.layout)

    def results(ensemble, name):
        (folder := tmp_path / name).mkdir()
        _, tables = ensemble.predict(examinations, Pictures(folder, "", tmp_path, settings))
        files = sorted(folder.glob("*/masks.nii.gz"))
        return tables["examinations"], np.stack([nibabel.load(file).get_fdata() for file in files])

    expected, expected_masks = results(ensemble, "registered")
    found, masks = results(
        replace(ensemble, method=method, network=running(export.graphs, tmp_path)), "exported"
    )
    assert set(np.unique(expected_masks)) == {0, 1, 2, 3}
    assert (masks != expected_masks).mean() < 1e-4
    assert expected["ef_percent"].notna().all()
    pd.testing.assert_frame_equal(found, expected, rtol=0.01)


def test_echo_segs_context_and_test_views_are_traced_for_any_number_of_frames(tmp_path):
    params = phantoms.tiny(network="pretrained", encoder="test_resnet", context_frames=2, test_views=True)
    encoder = {"architecture": {"library": "timm", "name": params.encoder}, "colours": [[0.5] * 3] * 2}
    layout = with_targets({"size": 64, "encoder": encoder}, SegMethod, phantoms.DATA)
    ensemble = ensemble_of(SegMethod(params, layout))
    del ensemble.network.members[1]
    model = replace(load_model(RELEASED / "echo-seg"), ensemble=ensemble)
    export = seg_graphs.export(model, tmp_path)
    graphs = running({"model": export.graphs["model"]}, tmp_path)
    assert export.layout == {"reach": 2}
    for pixels in (torch.randint(256, (frames, 64, 64), dtype=torch.uint8) for frames in (1, 2, 9)):
        expected = probabilities(ensemble.network.members[0].logits(pixels[None] / 255))[0].detach()
        assert expected.std() > 0.01
        found = graphs.run("model-0", pixels=pixels.numpy())["probabilities"]
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_neighbourhood_attention_is_traced_for_any_number_of_frames(tmp_path):
    class Attention(nn.Module):
        def forward(self, x):
            return local_attention(x, x.cos(), x.sin(), Window((3, 3, 5), (1, 2, 1)))

    graph = Graph(Attention(), {"x": torch.randn(1, 7, 5, 6, 2, 4)}, ("y",), {"x": {1: "frames"}})
    graphs = running({"model": graph}, tmp_path)
    for x in (torch.randn(1, frames, 5, 6, 2, 4) for frames in (1, 2, 12)):
        np.testing.assert_allclose(graphs.run("model", x=x.numpy())["y"], Attention()(x), atol=1e-5)


def test_a_network_that_branches_on_its_values_is_refused(tmp_path):
    class Branching(nn.Module):
        def forward(self, x):
            return x if x.sum() > 0 else -x

    with pytest.raises(InputError, match=r"cannot be written as ONNX: .*data-dependent"):
        write_graph("model", Graph(Branching(), {"x": torch.ones(3)}, ("y",)), tmp_path)


def test_echo_hmil_of_the_first_release_scores_raw_files_in_a_new_environment(tmp_path):
    model, manifest = RELEASED / "echo-hmil", RELEASED.with_name("recordings") / "echo-hmil" / "manifest.csv"
    export_model(str(model), out := tmp_path / "out")
    done = run_python(new_environment(out, tmp_path / "env"), out / "score.py", manifest)
    assert done.returncode == 0, done.stderr
    found = pd.read_csv(StringIO(done.stdout)).filter(regex="^(p|raw)_")
    assert not found.empty
    np.testing.assert_allclose(found, chordae.load(model).predict(manifest)[found.columns], atol=1e-4)


def test_a_model_in_bf16_is_exported_in_fp32_and_says_how_far_that_is(tmp_path, capsys):
    folder = shutil.copytree(RELEASED / "lung-mil", tmp_path / "model")
    saved = read_description(folder)
    write_description(folder, saved | {"prepare": saved["prepare"] | {"precision": "bf16"}})
    export_model(str(folder), tmp_path / "out")
    check = json.loads((tmp_path / "out" / "export.json").read_bytes())["self_check"]
    assert check["largest_difference"] < 1e-5 < check["bf16_difference"] < 0.1
    assert "encodes in bf16" in capsys.readouterr().err
    assert "encodes in bf16" in (tmp_path / "out" / "README.md").read_text()


def test_a_segmenter_scores_and_reads_masks_with_none_of_the_large_libraries():
    absent = ["torch", "scipy", "matplotlib", "numba", "pyarrow", "SimpleITK"]
    imports = "import chordae_pipelines.echo_seg.exported, chordae.tasks.masks.reading"
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); {imports}"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == ""
