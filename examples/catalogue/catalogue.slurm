#!/bin/bash
#SBATCH --job-name=catalogue
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=4
#SBATCH --time=00:10:00
#
# Submit from this folder, with ndslab installed by pip and an MPI loaded. Each rank
# compresses on the cores that Slurm gives it. The output needs a shared file system.
set -euo pipefail

include=$(python -c 'import ndslab; print(ndslab.get_include())')
library=$(dirname "$include")
mpicc -O2 -I"$include" catalogue.c -o catalogue -L"$library" -Wl,-rpath,"$library" -lndslab

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" ./catalogue "catalogue-$SLURM_JOB_ID.h5"
ndslab ls "catalogue-$SLURM_JOB_ID.h5"
