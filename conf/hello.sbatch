#!/bin/bash
#SBATCH --job-name=hello
#SBATCH --time=5
#SBATCH --mem=100M
#SBATCH --output=hello.out

echo "Job $SLURM_JOB_ID ran as $(id -un) on $SLURMD_NODENAME, with $SLURM_CPUS_ON_NODE CPU(s) and $SLURM_MEM_PER_NODE MB."
