#!/usr/bin/env bash
# Submit the stages to Slurm as dependent array jobs:
#
#   SHARDS=32 scripts/slurm.sh VIDEOS WORK [options of extract-flow]
#
# METHOD is fisher (the default) or templates. CPUS is the cores of each task. sbatch reads its
# own variables too, such as SBATCH_PARTITION, SBATCH_TIMELIMIT and SBATCH_MEM_PER_NODE.
# A task that is killed or requeued goes on from its last finished clip. So does a new submission.
set -euo pipefail

if [[ ${1:-} == --task ]]; then  # this is a job: run one command, or one shard of it
    shift
    status=0
    "$@" ${SLURM_ARRAY_TASK_ID:+--shard "$SLURM_ARRAY_TASK_ID/$SHARDS"} || status=$?
    exit $((status == 3 ? 0 : status))  # 3: some clips failed, and the rest are done
fi

if (($# < 2)); then
    sed -n '2,8s/^# \?//p' "$0" >&2
    exit 2
fi
export SHARDS=${SHARDS:-8}
method=${METHOD:-fisher}
actionrec=$(command -v "${ACTIONREC:-actionrec}") || { echo "actionrec is not on the PATH" >&2; exit 1; }
[[ $method == fisher || $method == templates ]] || { echo "METHOD is fisher or templates" >&2; exit 2; }
videos=$1 here=$2/$method previous=
shift 2
mkdir -p "$here/logs"

submit() {  # sharded|whole, then the command
    local array=() name=%j
    [[ $1 == whole ]] || array=(--array "0-$((SHARDS - 1))") name=%A-%a
    previous=$(sbatch --parsable --requeue --export ALL --open-mode append --job-name "$2" \
        --cpus-per-task "${CPUS:-1}" --output "${here//%/%%}/logs/$2-$name.log" "${array[@]}" \
        ${previous:+--dependency "afterok:$previous" --kill-on-invalid-dep yes} \
        "$0" --task "$actionrec" "${@:2}")
    previous=${previous%%;*}
    echo "$2: job $previous"
}

submit sharded extract-flow "$videos" -o "$here/flow" --set "method=$method" "$@"
if [[ $method == fisher ]]; then
    submit sharded build-kinematic "$here/flow" -o "$here/kinematic"
    submit whole fit-codebook "$here/flow" "$here/kinematic" -o "$here/fisher"
    submit sharded encode-fisher "$here/flow" "$here/kinematic" -o "$here/fisher"
    submit whole classify "$here/fisher" -o "$here/predictions.h5"
else
    submit sharded build-model "$here/flow" -o "$here/models"
    submit whole classify "$here/models" -o "$here/predictions.h5"
fi
submit whole evaluate "$here/predictions.h5" -o "$here/metrics.h5" --report "$here/report"
