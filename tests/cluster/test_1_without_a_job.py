"""Commands typed on a node of the cluster."""

import pandas as pd
import pytest

from chordae_pipelines.echo_hmil.synthetic import synthesise
from support.commands import set_params, stages_run


def test_run_and_transport_spread_from_a_nodes_shell(cluster):
    """echo-hmil fits its novelty after training, which a worker does."""
    head, root = cluster.head, cluster.head.disk / "echo"

    def chordae(arguments, **environment):
        return head.run("sh", "-c", f"cd echo && chordae {arguments}", RAY_ADDRESS="auto", **environment)

    synthesise(head.disk / "cines", patients=40)
    head.run(
        "chordae",
        "init",
        "echo",
        "--pipeline",
        "echo-hmil",
        "--data",
        "cines",
        "--label",
        "diagnosis",
        "--split=held-out",
    )
    small = {"prepare": {"frames": 4, "size": 64}, "model": {"backbone": "r2plus1d_18", "clips": 2}}
    set_params(root, **small, train={"epochs": 2}, evaluate={"bootstrap": 100})

    assert {"prepare", "train", "predict", "register"} <= set(stages_run(chordae("run")))
    # On one thread, like the study's workers. Sums over two round differently, by up to 1.2e-5 here.
    transport = "transport echo-hmil@champion --data ../cines --bootstrap 50 --out ../transported"
    chordae(transport, OMP_NUM_THREADS="1")

    assert not (root / ".chordae" / "store").exists(), "the store is on S3"
    own = pd.read_csv(root / "results/echo-hmil/predictions/predictions.csv").query("split == 'test'")
    again = (
        pd.read_csv(head.disk / "transported" / "predictions.csv").set_index("exam_id").loc[own["exam_id"]]
    )
    assert again["p_abnormal"].tolist() == pytest.approx(own["p_abnormal"].tolist(), abs=1e-5)
    assert own["novelty"].nunique() == len(own)
