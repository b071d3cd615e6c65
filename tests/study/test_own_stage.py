import pytest

from chordae.study.workspace.presets import commented_yaml
from support.commands import stages_run
from support.forked import chordae


@pytest.mark.slow
def test_a_users_own_stage_runs_in_its_shell_and_is_heard(tmp_path):
    chordae(tmp_path, "init", "study", "--pipeline", "motion-map")
    root = tmp_path / "study"
    graph = commented_yaml().load(root / "dvc.yaml")
    graph["stages"]["mine"] = {
        "cmd": "echo from my stage && exit 7",
        "deps": ["results/motion-map/ingest"],
        "outs": ["mine.txt"],
    }
    graph["stages"]["validate"]["do"]["deps"].append("mine.txt")
    commented_yaml().dump(graph, root / "dvc.yaml")
    output = chordae(root, "run", status=7)
    assert "from my stage" in output
    assert stages_run(output) == ["ingest"]
