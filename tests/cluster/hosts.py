"""A network of this test's own: a bridge, and hosts with their own address, processes and disk."""

import shlex
import socket
import subprocess
import time
from pathlib import Path

import psutil

ADDRESSES = {"laptop": "10.77.0.1", "head": "10.77.0.2", "node": "10.77.0.3"}


def shell(script, *prefix):
    subprocess.run([*prefix, "sh", "-ec", script], check=True)


def wait_for(condition, what, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.2)
    return found


def listens(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def make_network(folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this is not a namespace of the tests' own"
    names = "".join(f"{address} {name}\n" for name, address in ADDRESSES.items())
    (folder / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n{names}")
    (folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    shell(f"""
        ip link set lo up
        ip link add name switch type bridge
        ip address add {ADDRESSES["laptop"]}/24 dev switch
        ip link set dev switch up
        mount --bind {folder}/hosts /etc/hosts
        mount --bind {folder}/nsswitch.conf /etc/nsswitch.conf
    """)


class Host:
    """It sees its own folder in place of `base`, which holds the laptop's studies and the other's disk."""

    def __init__(self, name, base, environment):
        self.name, self.address, self.base, self.disk = name, ADDRESSES[name], base, base / name
        self.environment = environment | {
            "HOME": f"{base}/home",
            "TMPDIR": f"{base}/tmp",
            "RAY_TMPDIR": str(base),
            "CHORDAE_CACHE": f"{base}/cache",
        }
        for folder in ("home", "tmp"):
            (self.disk / folder).mkdir(parents=True, exist_ok=True)
        # Ray asks cloud metadata addresses where it runs unless it finds this file.
        (self.disk / "home" / "ray_bootstrap_config.yaml").write_text("{}")
        self.boots = 0

    def boot(self):
        script = f"""
            mount --bind {self.disk} {self.base}
            mount -t tmpfs -o size=400m scratch {self.base}/tmp
            mount -t tmpfs memory /dev/shm
            echo {self.name} > /proc/sys/kernel/hostname || hostname {self.name}
            echo up
            sleep infinity & wait
        """
        namespaces = ["--net", "--uts", "--mount-proc", "--pid", "--fork", "--kill-child"]
        self.holder = psutil.Popen(["unshare", *namespaces, "sh", "-ec", script], stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"up\n"
        (self.init,) = self.holder.children()
        self.enter = ["nsenter", f"--target={self.init.pid}", "--net", "--uts", "--mount", "--pid"]
        self.boots += 1
        self.cable = f"{self.name}{self.boots}"
        shell(
            f"ip link add name {self.cable} master switch up type veth peer name eth0 netns {self.init.pid}"
        )
        shell(
            f"ip address add {self.address}/24 dev eth0; ip link set eth0 up; ip link set lo up", *self.enter
        )
        shell("ip neighbour flush all")

    def run(self, *command, status=0, **environment):
        done = subprocess.run(
            [*self.enter, "sh", "-c", f"cd {self.base}; exec {shlex.join(map(str, command))}"],
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert status is None or done.returncode == status, done.stdout
        return done.stdout

    def start_ray(self, *options):
        sizes = ["--num-cpus=1", "--num-gpus=0", f"--object-store-memory={300 * 2**20}"]
        # Its daemons would keep a pipe open.
        start = shlex.join(["ray", "start", f"--node-ip-address={self.address}", *sizes, *options])
        self.run("sh", "-c", f"{start} > ray.log 2>&1 || {{ cat ray.log; exit 1; }}")

    def processes(self, containing):
        found = []
        for process in psutil.process_iter(["cmdline"]):
            try:
                if containing in " ".join(process.info["cmdline"] or ()) and self._holds(process):
                    found.append(process)
            except OSError:  # it has ended
                continue
        return found

    def pull_the_plug(self):
        """The cable goes first, so that no peer is told."""
        shell(f"ip link delete dev {self.cable}")
        self.init.kill()
        self.holder.wait()
        self.holder.stdout.close()

    def _holds(self, process):
        return Path(f"/proc/{process.pid}/ns/pid").samefile(f"/proc/{self.init.pid}/ns/pid")
