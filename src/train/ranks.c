/* The trainer's collectives. */
#include "train/ranks.h"

#include <string.h>

#include "dist/collectives.h"
#include "dist/reducer.h"
#include "ops/op.h"

void ranks_join(Trainer *trainer)
{
    if (!trainer->options.distributed || failed() || !group_open())
        return;
    trainer->rank = group_rank();
    trainer->rank_count = group_size();
    if (trainer->rank_count > 1) /* mpirun poses as a terminal, even when it writes to a file */
        trainer->options.columns = 0;
    if (trainer->rank > 0)
        trainer->options.print = NULL;
    if (trainer->rank_count > 1 && callback_wants(trainer->learner.host, WK_EVENT_STEP))
        fail(WK_ERROR_UNSUPPORTED,
             "a step of the model's own cannot be split over ranks; use a loss and one optimizer");
}

static Tensor *host_integer(int64_t value)
{
    return tensor_from_data(&value, NO_INTS, WK_INT64, &cpu_device);
}

static int64_t largest(int64_t value)
{
    Tensor *tensor = host_integer(value);
    dist_all_reduce(tensor, WK_REDUCE_MAX);
    return tensor_item_integer(tensor);
}

static int64_t of_first_rank(int64_t value)
{
    Tensor *tensor = host_integer(value);
    dist_broadcast(TENSORS(tensor), 0);
    return tensor_item_integer(tensor);
}

static void check_same_job(const Trainer *trainer)
{
    const Feed *training = &trainer->training, *validation = &trainer->validation;
    if (!group_enter())
        return;
    group_agree(0,
                "has %" PRId64 " + %" PRId64 " rows in %" PRId64 " + %" PRId64
                " batches for %" PRId64 " epochs (its data has the checksum %08" PRIx64 ")",
                training->rows, validation->rows, training->batch_count, validation->batch_count,
                trainer->options.epochs, training->fingerprint + 3 * validation->fingerprint);
    group_leave(false);
}

void ranks_start(Trainer *trainer)
{
    if (trainer->rank_count == 1 || failed())
        return;
    check_same_job(trainer);
    trainer->position.seed = of_first_rank(trainer->position.seed);
    Tensors tensors = list_tensors(object_hold(trainer->learner.tensors));
    dist_broadcast(tensors, 0);
    if (trainer->training.name)
        object_assign(&trainer->reducer, reducer_new(tensors, 0));
}

void ranks_begin_epoch(const Trainer *trainer)
{
    if (trainer->rank == 0)
        return;
    Generator *generator = generator_or_default(NULL);
    generator->seed = (uint64_t)(trainer->position.seed ^ trainer->rank);
    generator->position = (uint64_t)trainer->epoch << 44;
}

void ranks_share_buffers(Trainer *trainer)
{
    if (trainer->rank_count == 1)
        return;
    learner_list(trainer);
    Tensors tensors = list_tensors(object_hold(trainer->learner.tensors));
    List *buffers = list_new();
    for (int64_t i = 0; i < tensors.count; i++) {
        if (!requires_grad(tensors.at[i]))
            list_append(buffers, tensors.at[i]);
    }
    dist_broadcast(list_tensors(buffers), 0);
}

void ranks_agree(Trainer *trainer)
{
    int wish = trainer->wants_interrupt ? WK_ENDING_INTERRUPTED
               : trainer->stopper       ? WK_ENDING_STOPPED
                                        : trainer->ending;
    int agreed = trainer->rank_count > 1 ? (int)largest(wish) : wish;
    if (!failed())
        trainer->ending = agreed;
}

void ranks_sum(const Trainer *trainer, Tensor *tensor)
{
    if (trainer->rank_count > 1)
        dist_all_reduce(tensor, WK_REDUCE_SUM);
}

Tensor *ranks_gather(const Trainer *trainer, Tensor *rows)
{
    if (trainer->rank_count == 1)
        return rows;
    int64_t columns = largest(rows ? size_of(rows, 2) : 0);
    rows = rows ? rows : op_zeros(INTS(0, 2, columns), WK_FLOAT64, &cpu_device);
    List *gathered = dist_all_gather(rows);
    return gathered ? op_cat(list_tensors(gathered), 0) : NULL;
}

Value *ranks_share_bytes(const Trainer *trainer, Value *bytes)
{
    if (trainer->rank_count == 1)
        return bytes;
    int64_t length = of_first_rank(bytes ? bytes->length : 0);
    if (length == 0)
        return NULL;
    Tensor *shared = bytes ? tensor_from_data(bytes->text, INTS(length), WK_UINT8, &cpu_device)
                           : tensor_new(INTS(length), WK_UINT8, &cpu_device);
    dist_broadcast(TENSORS(shared), 0);
    return bytes || failed() ? bytes : value_string(WK_VALUE_BYTES, tensor_data(shared), length);
}
