/* What the environment says about the job that this process is part of. */
#include <string.h>

#include "base/memory.h"
#include "base/text/number.h"
#include "run/provenance/parts.h"

/* Where several variables give one key, the first that is set counts. */
static const struct {
    const char *key;
    const char *variables[5];
} job_items[] = {
    {"job.id", {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "JOB_ID"}},
    {"job.name", {"SLURM_JOB_NAME", "PBS_JOBNAME", "LSB_JOBNAME"}},
    {"job.step", {"SLURM_STEP_ID"}},
    {"job.array_index", {"SLURM_ARRAY_TASK_ID", "PBS_ARRAY_INDEX", "LSB_JOBINDEX", "SGE_TASK_ID"}},
    {"job.queue", {"SLURM_JOB_PARTITION", "PBS_QUEUE", "LSB_QUEUE"}},
    {"job.nodes", {"SLURM_JOB_NODELIST"}},
    {"affinity.gpus",
     {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "SLURM_STEP_GPUS"}},
};

/* mpirun comes before srun, inside whose allocation it may run. A batch script has a Slurm rank
 * too, but is no step and so has no size. torchrun may run inside either, so it comes first; but
 * other launchers set its plain names too, for a whole node and with no local rank. */
static const struct {
    const char *rank;
    const char *size;
    const char *local_rank;
    bool needs_local_rank;
} launchers[] = {
    {"RANK", "WORLD_SIZE", "LOCAL_RANK", true},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
    {"PMIX_RANK", NULL, "PALS_LOCAL_RANKID"},
    {"RANK", "WORLD_SIZE", NULL},
};

static int64_t variable_number(const char *name)
{
    const char *text = name ? getenv(name) : NULL;
    int64_t number;
    return text && pw_parse_integer(text, strlen(text), &number) && number >= 0 ? number : -1;
}

pw_job_place pw_job_place_here(void)
{
    for (size_t i = 0; i < PW_COUNT_OF(launchers); i++) {
        int64_t rank = variable_number(launchers[i].rank);
        int64_t size = launchers[i].size ? variable_number(launchers[i].size) : 0;
        int64_t local_rank = variable_number(launchers[i].local_rank);
        if (rank >= 0 && size >= 0 && (local_rank >= 0 || !launchers[i].needs_local_rank))
            return (pw_job_place){rank, size, local_rank};
    }
    /* A step that does not tell its own size. Slurm's special steps have huge numbers. */
    int64_t step = variable_number("SLURM_STEP_ID");
    int64_t rank = variable_number("SLURM_PROCID");
    int64_t size = variable_number("SLURM_NTASKS");
    if (rank > 0 || (rank == 0 && step >= 0 && step < INT32_MAX))
        return (pw_job_place){rank, PW_MAX(size, 0), variable_number("SLURM_LOCALID")};
    return (pw_job_place){-1, 0, -1};
}

void pw_provenance_job(pw_writer *writer)
{
    for (size_t i = 0; i < PW_COUNT_OF(job_items); i++) {
        const char *const *variables = job_items[i].variables;
        const char *value = NULL;
        for (size_t j = 0; !value && j < PW_COUNT_OF(job_items[i].variables) && variables[j]; j++)
            value = getenv(variables[j]);
        if (value)
            pw_provenance_add(writer, job_items[i].key, value);
    }
    pw_job_place place = pw_job_place_here();
    if (place.rank >= 0)
        pw_writer_provenance(writer, "job.rank", pw_integer(place.rank));
    if (place.size > 0)
        pw_writer_provenance(writer, PW_PROVENANCE_JOB_SIZE, pw_integer(place.size));
    if (place.local_rank >= 0)
        pw_writer_provenance(writer, "job.local_rank", pw_integer(place.local_rank));
}
