# For `addalib run ... --profile slurm`. `addalib init .` gives you a copy to edit.
executor: slurm
jobs: 100  # in the queue at a time
retries: 2  # a pre-empted or cancelled job carries on from its checkpoint
latency-wait: 30  # seconds, for a shared file system
slurm-status-command: squeue  # works without SLURM's accounting
slurm-init-seconds-before-status-checks: 15
default-resources:
  # slurm_account: my-account
  # slurm_partition: my-partition
  mem_mb: 4000
  runtime: 20  # minutes
# A job gets `compute.threads` CPUs. For a GPU, set `gpu: 1` for both training stages.
set-resources:
  pretrain: {mem_mb: 4000, runtime: 120, gpu: 0}
  adapt: {mem_mb: 4000, runtime: 120, gpu: 0}
  analysis: {mem_mb: 4000, runtime: 20, gpu: 0}
  report: {mem_mb: 4000, runtime: 20, gpu: 0}
