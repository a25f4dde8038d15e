/* Each collective takes its memory, has the ranks agree on it, and only then moves data. */
#include "dist/collectives.h"

#include "dist/exchange.h"
#include "dist/mpi.h"
#include "tensor/transfer.h"

static const struct {
    const char *name;
    Reduction reduction;
} reduce_ops[] = {[WK_REDUCE_SUM] = {"sum", REDUCE_SUM},
                  [WK_REDUCE_AVERAGE] = {"average", REDUCE_MEAN},
                  [WK_REDUCE_PRODUCT] = {"product", REDUCE_PRODUCT},
                  [WK_REDUCE_MIN] = {"minimum", REDUCE_MIN},
                  [WK_REDUCE_MAX] = {"maximum", REDUCE_MAX}};

static int64_t bytes_of(const Tensor *tensor)
{
    return tensor->numel * dtype_size(tensor->dtype);
}

static void check_writable(const Tensor *tensor)
{
    if (storage_check_writable(tensor->storage) && tensor_overlaps_itself(tensor))
        fail(WK_ERROR_STATE,
             "several elements of the tensor (shape %s) are one place in memory, as after expand; "
             "pass a clone of it",
             SHAPE_TEXT(tensor));
}

/* The elements in one run of the host's memory, which is the tensor's own if it can be. The alias
 * stays as it is while the lock is given up. */
static Tensor *on_host(const Tensor *tensor)
{
    return tensor_contiguous(tensor_alias(tensor), tensor->dtype, &cpu_device);
}

/* Completes a write that MPI has made to `data`, which came from on_host. */
static void write_back(Tensor *tensor, Tensor *data)
{
    if (data->storage == tensor->storage)
        tensor->storage->version++;
    else
        tensor_copy(tensor, data);
}

void dist_all_reduce(Tensor *tensor, int op)
{
    if (!group_enter())
        return;
    check_writable(tensor);
    if (op == WK_REDUCE_AVERAGE && !dtype_is_float(tensor->dtype))
        fail(WK_ERROR_TYPE, "an average of %s values is no %s; convert them first, or take the sum",
             DTYPE_TEXT(tensor), DTYPE_TEXT(tensor));
    Tensor *data = on_host(tensor);
    Exchange *exchange = exchange_new(data, reduce_ops[op].reduction, PLAIN_TAG);
    bool has_begun = group_agree(0, "calls all_reduce for the %s of %s %s", reduce_ops[op].name,
                                 DTYPE_TEXT(data), SHAPE_TEXT(data));
    if (has_begun) {
        exchange_advance(exchange, true);
        write_back(tensor, data);
    }
    group_leave(has_begun);
}

/* Returns whether messages have been sent. */
static bool broadcast_one(Tensor *tensor, int64_t source)
{
    if (source < 0 || source >= group_size())
        fail(WK_ERROR_VALUE, "the source is rank %" PRId64 ", but the ranks run from 0 to %d",
             source, group_size() - 1);
    bool is_source = source == group_rank();
    if (!is_source)
        check_writable(tensor);
    Tensor *data = is_source || device_of(tensor) == &cpu_device
                       ? on_host(tensor)
                       : tensor_new(shape_of(tensor), tensor->dtype, &cpu_device);
    Mail *mail = mail_new(data, NULL);
    if (!group_agree(0, "calls broadcast from rank %" PRId64 " for %s %s", source, DTYPE_TEXT(data),
                     SHAPE_TEXT(data)))
        return false;
    for (int64_t done = 0; done < bytes_of(data) && group_size() > 1; done += MOST_MESSAGE_BYTES) {
        mail_broadcast(mail, (char *)tensor_data(data) + done,
                       min_int(bytes_of(data) - done, MOST_MESSAGE_BYTES), (int)source);
        mail_deliver(mail, true);
    }
    if (!is_source)
        write_back(tensor, data);
    return true;
}

void dist_broadcast(Tensors tensors, int64_t source)
{
    if (!group_enter())
        return;
    bool has_begun = false;
    int64_t mark = temporaries_mark();
    for (int64_t i = 0; i < tensors.count && !failed(); i++) {
        has_begun = broadcast_one(tensors.at[i], source);
        temporaries_release(mark);
    }
    group_leave(has_begun);
}

/* Sends `own` to every rank and fills `all` with theirs, each of group_value rows. */
static void gather_rows(const Tensor *own, const Tensor *all, int64_t row_bytes)
{
    Mail *mail = mail_new(own, all);
    int64_t longest = 0;
    for (int rank = 0; rank < group_size(); rank++)
        longest = max_int(longest, group_value(rank) * row_bytes);
    for (int64_t done = 0; done < longest && !failed(); done += MOST_MESSAGE_BYTES) {
        char *place = tensor_data(all);
        for (int rank = 0; rank < group_size(); rank++) {
            int64_t bytes = group_value(rank) * row_bytes;
            if (rank != group_rank() && done < bytes)
                mail_receive(mail, place + done, min_int(bytes - done, MOST_MESSAGE_BYTES), rank,
                             PLAIN_TAG);
            if (rank != group_rank() && done < bytes_of(own))
                mail_send(mail, (const char *)tensor_data(own) + done,
                          min_int(bytes_of(own) - done, MOST_MESSAGE_BYTES), rank, PLAIN_TAG);
            place += bytes;
        }
        mail_deliver(mail, true);
    }
}

static List *gather(Tensor *own, Device *device)
{
    int64_t row_size = ints_product(ints_slice(shape_of(own), 1, own->ndim)), rows = 0;
    for (int rank = 0; rank < group_size(); rank++)
        rows = saturating_add(rows, group_value(rank));
    Tensor *all = tensor_new_as(own, INTS(rows, row_size));
    if (failed())
        return NULL;
    gather_rows(own, all, row_size * dtype_size(own->dtype));

    List *parts = list_new();
    Shape shape = shape_from(shape_of(own));
    int64_t strides[MAX_DIMS], offset = 0;
    for (int rank = 0; rank < group_size() && !failed(); rank++) {
        shape.at[0] = group_value(rank);
        shape_strides(shape_ints(&shape), strides);
        Tensor *part = tensor_view(all, shape_ints(&shape), strides, offset);
        if (rank == group_rank())
            tensor_copy(part, own);
        list_append(parts, tensor_contiguous(part, own->dtype, device));
        offset += part->numel;
    }
    return failed() ? NULL : parts;
}

List *dist_all_gather(Tensor *tensor)
{
    if (!group_enter())
        return NULL;
    Tensor *own = on_host(tensor);
    bool has_begun = group_agree(size_of(own, 0), "calls all_gather for %s %s %s", DTYPE_TEXT(own),
                                 own->ndim ? "rows of shape" : "of shape",
                                 INTS_TEXT(ints_slice(shape_of(own), 1, own->ndim)));
    List *parts = has_begun ? gather(own, device_of(tensor)) : NULL;
    group_leave(has_begun);
    return parts;
}

void dist_barrier(void)
{
    if (!group_enter())
        return;
    group_agree(0, "calls barrier");
    group_leave(false);
}
