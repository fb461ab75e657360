#!/usr/bin/env bash
# Starts a one-node SLURM, runs the demo on it, cancels a training job on the way, and compares the
# results with a local run. Run it as root on a throwaway Debian machine, with addalib[slurm] on PATH:
#   apt-get install slurmctld slurmd slurm-client munge
# Arguments go to `addalib run`.
set -euo pipefail

work=$(mktemp -d)
chmod 755 "$work"
cd "$work"
mkdir bin state spool
export SLURM_CONF=$work/slurm.conf
cat > "$SLURM_CONF" <<CONF
ClusterName=proof
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=$(getconf _NPROCESSORS_ONLN) RealMemory=8000
PartitionName=all Nodes=node Default=YES State=UP
CONF
# Snakemake clears SLURM's variables inside a job, so srun needs telling where that file is.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" > bin/srun
chmod +x bin/srun
export PATH=$work/bin:$PATH

trap 'kill $(jobs -p) 2>/dev/null' EXIT
mungekey --create --keyfile munge.key
munged --foreground --key-file "$work/munge.key" --socket "$work/munge.socket" \
  --pid-file "$work/munge.pid" --seed-file "$work/munge.seed" > munge.log 2>&1 &
sleep 1
slurmctld -D > slurmctld.log 2>&1 &
slurmd -D -N node > slurmd.log 2>&1 &
timeout 60 sh -c 'until sinfo --noheader --format=%t | grep -qx idle; do sleep 1; done'
echo "SLURM is up, in $work"

ADDALIB_CHECKPOINT_SECONDS=0.5 addalib run demo --out cluster --profile slurm "$@" &
run=$!
until checkpoint=$(compgen -G 'cluster/adapt/*/checkpoint.safetensors' | head -n 1); do
  kill -0 "$run"  # fails if the run has ended with nothing to cancel
  sleep 0.2
done
folder=$(basename "$(dirname "$checkpoint")")
job=$(squeue --noheader --format='%i %k' | awk -v folder="$folder" 'index($0, folder) {print $1}')
scancel "$job"
echo "Cancelled job $job, which was adapting $folder"
wait "$run"
grep -q "'$job' failed" cluster/workflow/snakemake.log

addalib run demo --out local "$@"
python - <<'PYTHON'
import pandas as pd

cluster, local = (
    pd.read_csv(f"{run}/results.csv").drop(columns=["pretrain_seconds", "adapt_seconds"])
    for run in ("cluster", "local")
)
pd.testing.assert_frame_equal(cluster, local, check_exact=True)
print(f"All {len(local)} rows of results.csv equal the local run's.")
PYTHON
