"""SeaweedFS, PostgreSQL and MLflow, on the laptop's side of the bridge."""

import os
import secrets
import signal
import subprocess
import sys

import boto3
from botocore.exceptions import ClientError

from cluster.hosts import ADDRESSES, listens, wait_for
from cluster.launch import PROGRAMS

HERE, BUCKET = ADDRESSES["laptop"], "chordae"
NOT_ROOT = ["unshare", "--user", "--map-user=1", "--map-group=1"]  # PostgreSQL insists


class Server:
    def __init__(self, name, folder, address, port, command):
        self.log, self.address, self.port, self.command = folder / f"{name}.log", address, port, command
        self.start()

    def start(self):
        with self.log.open("a") as log:
            command = list(map(str, self.command))
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

    def ready(self):
        wait_for(lambda: self.process.poll() is not None or listens(self.address, self.port), self.log.stem)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def s3_settings():
    return {
        "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{HERE}:8333",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def start_s3(folder):
    """Returns the gateway, which can be killed while the files stay. The environment holds its keys."""
    weed = PROGRAMS / "bin" / "weed"
    (folder / "weed").mkdir()
    sizes = ["-master.volumeSizeLimitMB=1024", "-volume.max=30", "-volume.minFreeSpace=200MiB"]
    files = [weed, "server", f"-dir={folder}/weed", "-ip=127.0.0.1", "-filer", "-master.telemetry=false"]
    Server("seaweedfs", folder, "127.0.0.1", 8888, [*files, *sizes]).ready()
    served = [weed, "s3", "-filer=127.0.0.1:8888", f"-ip.bind={HERE}", "-port.iceberg=0"]
    gateway = Server("s3", folder, HERE, 8333, [*served, f"-localSocket={folder}/s3.sock"]).ready()
    client = boto3.client("s3")
    client.create_bucket(Bucket=BUCKET)

    def takes_files():
        try:
            return client.put_object(Bucket=BUCKET, Key="ready", Body=b"x" * 4096)
        except ClientError:
            return None

    wait_for(takes_files, "a volume")
    return gateway


def start_mlflow(folder):
    data, programs = folder / "postgres", PROGRAMS / "bin"
    create = [programs / "initdb", "--username=mlflow", "--no-sync", "--encoding=UTF8", data]
    subprocess.run([*NOT_ROOT, *create], check=True, stdout=subprocess.DEVNULL)
    serve = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-k", "", "-F"]
    database = Server("postgres", folder, "127.0.0.1", 5432, [*NOT_ROOT, *serve]).ready()
    wait_for(lambda: "ready to accept" in database.log.read_text(), "PostgreSQL")
    quiet = ["env", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false", "MLFLOW_ENABLE_AI_GATEWAY=false"]
    stores = [
        "--backend-store-uri=postgresql+psycopg://mlflow@127.0.0.1/postgres",
        f"--artifacts-destination=s3://{BUCKET}/mlflow",
    ]
    command = [*quiet, sys.executable, "-m", "mlflow", "server", f"--host={HERE}", "--workers=1", *stores]
    return Server("mlflow", folder, HERE, 5000, command)
