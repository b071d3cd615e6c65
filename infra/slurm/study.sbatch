#!/usr/bin/env bash
# Starts Ray on an allocation and runs a study on it. From the workspace, with chordae's environment active:
#   sbatch PATH/study.sbatch run echo-hmil        or: retrain echo-hmil
# A job that is preempted, or loses a node, is queued again and resumes.
#SBATCH --job-name=chordae
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --gpus-per-node=4
#SBATCH --mem=0
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=slurm-%j.log
set -euo pipefail

# No shell expands the ~ in `sbatch --export=NAME=~/folder`, or in quotes.
for name in $(compgen -e); do
    [[ ${!name-} =~ ^~(/.*)?$ ]] && export "$name=$HOME${BASH_REMATCH[1]}"
done
# After `sbatch --export=NAME`, srun would pass on that variable alone, and none of those below.
export SLURM_EXPORT_ENV=ALL

head=$(getent ahostsv4 "$SLURMD_NODENAME" | awk '$1 !~ /^127\./ { print $1; exit }')
port=$((20000 + SLURM_JOB_ID % 10000))
# Slurm's nodes mount the workspace, so its own store will do where no other is named.
export CHORDAE_STORAGE=${CHORDAE_STORAGE:-$PWD/.chordae}
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

# Ray asks cloud metadata addresses where it runs unless its home holds this file. Its workers get the real
# home back, for the user's caches and credentials, and for each ~ in params.yaml.
export CHORDAE_WORKER_HOME=$HOME
ray_home=$PWD/.chordae/ray-home
mkdir -p "$ray_home"
echo '{}' > "$ray_home/ray_bootstrap_config.yaml"

# Recordings pass through each node's disk, which other users share.
scratch=/tmp/chordae-$SLURM_JOB_ID
srun --overlap install --directory --mode=700 "$scratch"
trap 'srun --overlap rm -rf "$scratch"' EXIT
export TMPDIR=$scratch RAY_TMPDIR=$scratch CHORDAE_CACHE=$scratch

step=(srun --cpus-per-task="$SLURM_CPUS_PER_TASK")
start=(env HOME="$ray_home" ray start --block --num-cpus="$SLURM_CPUS_PER_TASK")
"${step[@]}" --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" \
    "${start[@]}" --head --node-ip-address="$head" --port="$port" --include-dashboard=false &
if ((SLURM_JOB_NUM_NODES > 1)); then
    others=$((SLURM_JOB_NUM_NODES - 1))
    "${step[@]}" --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" \
        "${start[@]}" --address="$head:$port" &
fi

export RAY_ADDRESS=$head:$port
timeout 600 python - <<'PYTHON'
import os, time, ray

ray.init()
while sum(node["Alive"] for node in ray.nodes()) < int(os.environ["SLURM_JOB_NUM_NODES"]):
    time.sleep(1)
PYTHON

chordae "$@"  # Slurm ends Ray's steps with this script
