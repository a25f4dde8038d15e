/* Joining and leaving the job, and keeping its ranks in step. */
#include "dist/group.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "dist/mpi.h"
#include "tensor/recorder.h"

/* What a rank says before each collective. */
typedef struct Note {
    int64_t value;
    wk_status status;
    char deed[208]; /* follows "rank 1 "; or, if `status` is an error, its message */
} Note;

static const Note farewell = {.deed = "has reached the end of its program"};

static Note only_note;

static struct {
    int rank, size, local_rank;
    pid_t process; /* the one that joined, or 0 */
    bool is_open;
    _Atomic bool is_taken;
    Note *notes; /* one for each rank */
    char breakage[MESSAGE_SIZE];
} group = {.size = 1, .notes = &only_note};

/* The first rank whose note differs from `note`, or -1. */
static int find_dissenter(const Note *note)
{
    for (int rank = 0; rank < group.size; rank++) {
        if (strcmp(group.notes[rank].deed, note->deed) != 0)
            return rank;
    }
    return -1;
}

/* MPI_Finalize would wait for ever for a rank that is waiting for this one, so until all have
 * ended, this one answers each collective with its farewell. A rank that exits without finalizing
 * makes mpirun end the job, which is what a failed one wants. */
static void leave_job(void)
{
    if (getpid() != group.process || group.breakage[0] || group.is_taken)
        return;
    do {
        group.notes[group.rank] = farewell;
        if (!mpi_share_at_exit(group.notes, sizeof(Note)))
            return;
    } while (find_dissenter(&farewell) >= 0);
    mpi_finalize();
}

/* Only glibc tells the exit status. Elsewhere a failed rank lasts until the next collective. */
#ifdef __GLIBC__
static void leave_job_if_sound(int status, void *context UNUSED)
{
    if (status == EXIT_SUCCESS)
        leave_job();
}
#define LEAVE_JOB_AT_EXIT() on_exit(leave_job_if_sound, NULL)
#else
#define LEAVE_JOB_AT_EXIT() atexit(leave_job)
#endif

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* Several processes that each took itself for the whole group would overwrite each other's work. */
static void refuse_other_launchers(void)
{
    static const char *const sizes[] = {"PMI_SIZE", "WORLD_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        if (number_in(sizes[i]) > 1)
            fail(WK_ERROR_UNSUPPORTED,
                 "%s is %d, so another launcher has started several processes, which cannot reach "
                 "each other; start them with Open MPI's mpirun, or srun --mpi=pmix",
                 sizes[i], number_in(sizes[i]));
    }
}

static void join_job(void)
{
    bool is_hosts = mpi_is_running();
    int rank = 0, size = 1;
    group.is_taken = true;
    Note *notes = mpi_join(&rank, &size) ? memory_allocate_zeroed(size, sizeof(Note)) : NULL;
    group.is_taken = false;
    if (!notes) {
        group_break();
        return;
    }
    group.notes = notes;
    group.rank = rank;
    group.size = size;
    group.local_rank =
        number_in(getenv("OMPI_COMM_WORLD_SIZE") ? "OMPI_COMM_WORLD_LOCAL_RANK" : "SLURM_LOCALID");
    group.process = getpid();
    if (!is_hosts)
        LEAVE_JOB_AT_EXIT();
}

static bool check_usable(void)
{
    if (group.process && group.process != getpid())
        fail(WK_ERROR_STATE,
             "a forked child is no rank; do this in the process that mpirun started");
    else if (group.breakage[0])
        fail(WK_ERROR_STATE,
             "the ranks are out of step, so the job must be restarted; the cause was: %s",
             group.breakage);
    else if (group.is_taken)
        fail(WK_ERROR_STATE, "another collective is running in this process; every rank must call "
                             "them one at a time, and in the same order");
    return !failed();
}

bool group_open(void)
{
    if (group.is_open || !check_usable() || !mpi_load())
        return !failed();
    if (!group.process && (getenv("PMIX_RANK") || mpi_is_running()))
        join_job();
    else if (!group.process)
        refuse_other_launchers();
    group.is_open = !failed();
    return group.is_open;
}

void group_close(void)
{
    group.is_open = false;
}

bool group_is_open(void)
{
    return group.is_open;
}

bool group_check_open(void)
{
    if (!group.is_open)
        fail(WK_ERROR_STATE, "the process group is not initialized; call init_process_group first");
    return !failed();
}

int group_rank(void)
{
    return group.rank;
}

int group_size(void)
{
    return group.size;
}

int group_local_rank(void)
{
    return group.local_rank;
}

bool group_enter(void)
{
    if (current_recorder())
        fail(WK_ERROR_STATE,
             "a collective cannot run while a step is being recorded, because a replay would not "
             "run it again; keep it, and any backward that reduces gradients, out of the captured "
             "step");
    if (!group_check_open() || !check_usable())
        return false;
    group.is_taken = true;
    return true;
}

void group_leave(bool has_begun)
{
    if (has_begun && failed())
        group_break();
    group.is_taken = false;
}

void group_break(void)
{
    if (!group.breakage[0] && (group.size > 1 || !group.is_open))
        snprintf(group.breakage, sizeof group.breakage, "%s", error_text(current_call->failure));
}

bool group_agree(int64_t value, const char *format, ...)
{
    Note *own = &group.notes[group.rank];
    *own = (Note){value, current_call->failure.status};
    va_list arguments;
    va_start(arguments, format);
    if (failed())
        snprintf(own->deed, sizeof own->deed, "%s", error_text(current_call->failure));
    else
        vsnprintf(own->deed, sizeof own->deed, format, arguments);
    va_end(arguments);

    if (group.size > 1 && !mpi_share(group.notes, sizeof(Note))) {
        group_break();
        return false;
    }
    int rank = find_dissenter(own);
    if (rank >= 0 && group.notes[rank].status != WK_OK)
        fail(WK_ERROR_STATE, "rank %d has failed: %s", rank, group.notes[rank].deed);
    else if (rank >= 0)
        fail(WK_ERROR_STATE, "rank %d %s, but rank %d %s; every rank must do the same", group.rank,
             own->deed, rank, group.notes[rank].deed);
    return !failed();
}

uint32_t checksum_with(uint32_t checksum, const Tensor *tensor, int64_t place)
{
    int64_t facts[] = {place, tensor->dtype, tensor->ndim};
    uLong so_far = crc32(checksum, (const Bytef *)facts, sizeof facts);
    return (uint32_t)crc32(so_far, (const Bytef *)tensor->shape,
                           (uInt)(tensor->ndim * sizeof *tensor->shape));
}

int64_t group_value(int rank)
{
    return group.notes[rank].value;
}
