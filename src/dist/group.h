/* The process group: the ranks that mpirun has started, or else this process alone. */
#ifndef WICK_DIST_GROUP_H
#define WICK_DIST_GROUP_H

#include "tensor/tensor.h"

/* Opens the group unless it is open. The first time, it waits for every rank to do so. */
bool group_open(void);

/* Concerns this rank alone. MPI runs on until the process exits, so the group may open again. */
void group_close(void);

bool group_is_open(void);

/* Fails, with the remedy, if it is not open. */
bool group_check_open(void);

/* 0, 1 and 0 until it has been opened. The local rank counts the ranks on this machine. */
int group_rank(void);
int group_size(void);
int group_local_rank(void);

/* The rest is for writing collectives:
 *
 *     if (!group_enter())
 *         return;
 *     ... check the arguments and take memory ...
 *     bool has_begun = group_agree(0, "calls broadcast on %s", ...);
 *     ... move the data, which does nothing in a failed call ...
 *     group_leave(has_begun);
 */

/* Takes the group for this thread. Fails if it is closed, broken or taken, or if a step is being
 * recorded. In a call that has failed already, it does nothing. */
bool group_enter(void);

/* Gives it back. If the call has failed with messages under way, the group breaks. */
void group_leave(bool has_begun);

/* Tells every rank what this one is about to do, or that its call has failed. Unless all say the
 * same, all fail, and the group stays sound. `value` may differ. */
PRINTF_LIKE(2, 3) bool group_agree(int64_t value, const char *format, ...);

/* For an agreement on many tensors: continues a checksum over the dtype, shape and place of one. */
uint32_t checksum_with(uint32_t checksum, const Tensor *tensor, int64_t place);

/* What a rank gave as `value` to the last agreement. */
int64_t group_value(int rank);

/* Notes that the call's failure has left the ranks out of step. Every later collective fails, and
 * this process's exit ends the job. */
void group_break(void);

#endif
