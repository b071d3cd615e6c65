"""On a real, small file system: a full disk is named, and has the status that says to try again."""

import subprocess
from pathlib import Path

import pytest

from support.commands import call

PREDICTIONS = Path(__file__).parents[1] / "evaluation" / "reference" / "model_a.csv"
ALONE = ["unshare", "--map-root-user", "--mount"]
pytestmark = pytest.mark.skipif(
    subprocess.run(" ".join([*ALONE, "true"]), shell=True, capture_output=True).returncode != 0,
    reason="this machine cannot make a mount namespace",
)


def on_a_disk(folder, before, free, command):
    script = f"""
        set -e; mount -t tmpfs -o size=40m disk .; cd "$PWD"; {before}
        head -c {free} /dev/zero > room; cat /dev/zero > filler || rm room; {command}
    """
    return call(folder, *ALONE, "sh", "-c", script, status=1).rpartition("cat: ")[2].partition("\n")[2]


def test_a_report_that_finds_no_room_is_no_bad_input(tmp_path):
    said = on_a_disk(tmp_path, "true", 1, f"chordae evaluate {PREDICTIONS} --out report --bootstrap 100")
    assert said.startswith(f"error: the disk is full (No space left on device: '{tmp_path}")


@pytest.mark.slow
def test_a_stage_names_the_disk_where_sqlite_fails(tmp_path):
    before = "chordae init study --pipeline lung-mil; cd study"
    assert "the disk is full" in on_a_disk(tmp_path, before, 600_000, "chordae run")
