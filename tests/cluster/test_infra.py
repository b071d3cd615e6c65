"""What infra/ holds, checked as far as can be without Docker, Kubernetes or Slurm."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import version

import jsonschema
import kubernetes_validate
import pytest
import typer

from chordae.cli.app import app
from chordae.cluster.capacity import possible_nodes
from cluster.launch import PROGRAMS
from cluster.manifests import INFRA, MANIFESTS, ROOT, cron_script

SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "POSTGRES_PASSWORD", "RAY_AUTH_TOKEN")


def record(*required, **fields):
    return {"type": "object", "properties": fields, "required": list(required), "additionalProperties": False}


# KubeRay's definitions come with its operator. These are the fields that we use, after its ray.io/v1 types.
TEXT, COUNT, POD = {"type": "string"}, {"type": "integer", "minimum": 0}, {"type": "object"}
TEXTS = {"type": "object", "additionalProperties": TEXT}
WORKERS = record(
    *("groupName", "minReplicas", "maxReplicas", "template"),
    **dict.fromkeys(("replicas", "minReplicas", "maxReplicas"), COUNT),
    groupName=TEXT,
    rayStartParams=TEXTS,
    template=POD,
)
KUBERAY = {
    "RayCluster": record(
        "headGroupSpec",
        rayVersion=TEXT,
        authOptions=record(mode={"enum": ["token", "disabled"]}, secretName=TEXT),
        enableInTreeAutoscaling={"type": "boolean"},
        autoscalerOptions=record(version={"enum": ["v1", "v2"]}, idleTimeoutSeconds=COUNT),
        headGroupSpec=record("template", serviceType=TEXT, rayStartParams=TEXTS, template=POD),
        workerGroupSpecs={"type": "array", "items": WORKERS},
    ),
    "RayJob": record(
        clusterSelector=TEXTS,
        submissionMode={"enum": ["K8sJobMode", "HTTPMode", "InteractiveMode"]},
        entrypoint=TEXT,
        runtimeEnvYAML=TEXT,
    ),
}


def validate(manifest):
    kubernetes_validate.validate(manifest, "1.33", strict=True)


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def compose(secrets, *overrides, **settings):
    files = [f"--file={INFRA / name}" for name in ("compose.yaml", *overrides)]
    environment = {"PATH": os.environ["PATH"]} | {name: f"the-{name}" for name in secrets} | settings
    return run(PROGRAMS / "bin" / "docker-compose", *files, "config", "--format=json", env=environment)


@pytest.mark.parametrize("kind", ["ConfigMap", "CronJob", "PersistentVolumeClaim", "RayCluster", "RayJob"])
def test_manifests_meet_their_schemas(kind):
    manifest = MANIFESTS[kind]
    if kind not in KUBERAY:
        return validate(manifest)
    spec = manifest["spec"]
    jsonschema.validate(
        manifest,
        record("spec", apiVersion={"const": "ray.io/v1"}, kind=TEXT, metadata=POD, spec=KUBERAY[kind]),
    )
    for group in filter(None, [spec.get("headGroupSpec"), *spec.get("workerGroupSpecs", ())]):
        validate({"apiVersion": "v1", "kind": "Pod", "metadata": manifest["metadata"], **group["template"]})
    return None


def test_a_misspelt_field_would_not_pass():
    with pytest.raises(kubernetes_validate.ValidationError):
        validate(json.loads(json.dumps(MANIFESTS["CronJob"]).replace("restartPolicy", "restartPolcy")))


def test_versions_are_those_of_the_project():
    assert MANIFESTS["RayCluster"]["spec"]["rayVersion"] == version("ray")
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    texts = "".join(path.read_text() for path in INFRA.rglob("*") if path.is_file())
    assert set(re.findall(r"chordae:(\d\S*)", texts)) == {release}
    assert f"UV_VERSION := {re.search(r'uv==(.+)', texts)[1]}\n" in (ROOT / "Makefile").read_text()


def test_the_image_is_sent_what_it_copies_and_nothing_else():
    copied = [shlex.split(line)[1:-1] for line in re.findall("COPY .*", (INFRA / "Dockerfile").read_text())]
    let_in = re.findall("^!(.*)", (INFRA / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert sorted(name for names in copied for name in names) == sorted(let_in)
    assert all((ROOT / name).exists() for name in let_in)


@pytest.mark.skipif(not (ROOT / ".tools/bin/uv").exists(), reason="`make install` brings uv")
def test_the_images_first_layer_has_all_that_the_lock_file_needs(tmp_path):
    before, _, after = (INFRA / "Dockerfile").read_text().partition("RUN uv ")
    for name in (name for line in re.findall("COPY .*", before) for name in shlex.split(line)[1:-1]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    options = [*after.splitlines()[0].split(), "--dry-run", "--offline", f"--python={sys.executable}"]
    done = run(ROOT / ".tools/bin/uv", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_chordae_is_told_how_far_the_cluster_may_grow(monkeypatch):
    monkeypatch.setenv("CHORDAE_AUTOSCALE", MANIFESTS["ConfigMap"]["data"]["CHORDAE_AUTOSCALE"])
    (group,), ((node, count),) = MANIFESTS["RayCluster"]["spec"]["workerGroupSpecs"], possible_nodes()
    stated = {
        "cpu": f"{node['CPU']}",
        "nvidia.com/gpu": f"{node['GPU']}",
        "memory": f"{node['memory'] / 1e9:g}Gi",
    }
    assert (stated, count) == (
        group["template"]["spec"]["containers"][0]["resources"]["limits"],
        group["maxReplicas"],
    )


def test_compose_listens_on_loopback_and_has_no_secret_of_its_own():
    done = compose(SECRETS)
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 3
    assert not any("the-" in " ".join(service.get("command") or ()) for service in services.values())
    for missing in SECRETS:
        assert f"required variable {missing} is missing" in compose(set(SECRETS) - {missing}).stderr


def test_compose_asks_for_gpus_only_with_the_second_file():
    plain = json.loads(compose(SECRETS).stdout)["services"]
    with_gpus = json.loads(compose(SECRETS, "compose.gpu.yaml", CHORDAE_DEVICE="cuda").stdout)["services"]
    for node in ("head", "worker"):
        assert "deploy" not in plain[node]
        assert plain[node]["environment"]["CHORDAE_DEVICE"] == "auto"
        (device,) = with_gpus[node]["deploy"]["resources"]["reservations"]["devices"]
        assert device == {"driver": "nvidia", "count": -1, "capabilities": ["gpu"]}  # -1 is all
        assert with_gpus[node]["environment"]["CHORDAE_DEVICE"] == "cuda"
    assert "--num-gpus=0" in with_gpus["head"]["command"]  # or Ray would count each card twice


def test_scripts_pass_shellcheck():
    for script in ((INFRA / "slurm" / "study.sbatch").read_text(), cron_script()):
        done = run(PROGRAMS / "bin" / "shellcheck", "--shell=bash", "-", input=script)
        assert done.returncode == 0, done.stdout


def test_the_commands_that_they_call_exist(monkeypatch):
    monkeypatch.setenv("RAY_API_SERVER_ADDRESS", "http://127.0.0.1:8265")
    service = (INFRA / "systemd" / "chordae-retrain@.service").read_text()
    for text in (cron_script(), MANIFESTS["RayJob"]["spec"]["entrypoint"], service):
        words, command = (
            shlex.split(re.search(r"chordae ((?:submit|job|retrain) .*)", text)[1]),
            typer.main.get_command(app),
        )
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("chordae", words).params["study"] in ("$STUDY", "%i")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="there is no systemd here")
def test_systemd_accepts_the_units(tmp_path):
    for unit in INFRA.glob("systemd/*"):
        text = unit.read_text().replace("/opt/chordae/.venv/bin", sysconfig.get_path("scripts"))
        (tmp_path / unit.name.replace("@", "@study")).write_text(text)
    done = run("systemd-analyze", "verify", *tmp_path.iterdir())
    assert done.returncode == 0, done.stderr
    assert "chordae" not in done.stderr  # an unknown key is only a warning
