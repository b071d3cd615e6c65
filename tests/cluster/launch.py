"""Installs the servers, and runs these tests in a network with no way out. `make test-cluster` calls this.

Usage: python tests/cluster/launch.py [PYTEST ARGUMENT]...
"""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parents[2] / ".tools" / "services"
PACKAGES = ["seaweedfs 4.18.*", "postgresql 18.*", "docker-compose 5.*", "shellcheck"]
# When its first process ends, the kernel ends every other in the namespace.
SEAL = ["unshare", "--map-root-user", "--net", "--mount-proc", "--pid", "--fork", "--kill-child"]
PROBE = "ip link add br0 type bridge && ip link add type veth && unshare --user --map-user=1 true"


async def install():
    import rattler

    receipt = PROGRAMS / "installed.txt"
    if not receipt.exists() or receipt.read_text() != repr(PACKAGES):
        records = await rattler.solve(
            ["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, PROGRAMS, show_progress=False)
        receipt.write_text(repr(PACKAGES))


def why_not_sealed():
    if missing := [name for name in ("unshare", "nsenter", "ip") if not shutil.which(name)]:
        return f"namespaces need {', '.join(missing)}, from util-linux and iproute2"
    probe = subprocess.run([*SEAL, "sh", "-c", PROBE], capture_output=True, text=True)
    return f"namespaces cannot be made here: {probe.stderr.strip()}" if probe.returncode else None


def main():
    from huggingface_hub import hf_hub_download

    asyncio.run(install())
    os.environ["PATH"] = os.pathsep.join(
        [str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin", str(PROGRAMS / "bin")]
    )
    reason = why_not_sealed()
    for name in () if reason else ("config.json", "model.safetensors"):  # the one download, made beforehand
        hf_hub_download("timm/resnet18.a1_in1k", name)
    os.environ["CHORDAE_TEST_UNSEALED"] = reason or ""
    # A shell comes first in the namespace, to reap orphans.
    seal = [] if reason else [*SEAL, "sh", "-c", '"$@"; exit', "sh"]
    tests = [sys.executable, "-m", "pytest", "-o", "addopts=--import-mode=importlib -ra"]
    command = [*seal, *tests, "-o", "testpaths=tests/cluster", *sys.argv[1:]]
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
