"""The Kubernetes manifests of infra/, by kind."""

from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
INFRA = ROOT / "infra"
MANIFESTS = {
    manifest["kind"]: manifest
    for path in INFRA.glob("kubernetes/*.yaml")
    for manifest in YAML(typ="safe").load_all(path)
}


def cron_script():
    return MANIFESTS["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"][0]["args"][0]
