/* Each collective takes its memory, has the ranks agree on it, and only then moves data. */
#include "dist/collectives.h"

#include <stdio.h>

#include "dist/exchange.h"
#include "dist/link.h"
#include "dist/mpi.h"
#include "tensor/primitives.h"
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

/* The elements in one run of memory, which is the tensor's own if it can be. The alias stays as it
 * is while the lock is given up. */
static Tensor *packed_on(Device *device, const Tensor *tensor)
{
    return tensor_contiguous(tensor_alias(tensor), tensor->dtype, device);
}

/* Where to pack a tensor before the ranks agree: on its device if they might use their link. */
static Device *likely_place(const Tensor *tensor, Offer offer)
{
    return offer == OFFER_HOST ? &cpu_device : device_of(tensor);
}

/* Completes a write that no launch has made to `data`, which came from packed_on. */
static void write_back(Tensor *tensor, Tensor *data)
{
    if (data->storage == tensor->storage)
        tensor->storage->version++;
    else
        tensor_copy(tensor, data);
}

/* A link's other reductions do not promise wick's treatment of NaN and of every integer. */
void dist_all_reduce(Tensor *tensor, int op)
{
    if (!group_enter())
        return;
    tensor_check_writable(tensor);
    if (op == WK_REDUCE_AVERAGE && !dtype_is_float(tensor->dtype))
        fail(WK_ERROR_TYPE, "an average of %s values is no %s; convert them first, or take the sum",
             DTYPE_TEXT(tensor), DTYPE_TEXT(tensor));
    Reduction reduction = reduce_ops[op].reduction;
    bool suits_link = op <= WK_REDUCE_AVERAGE && dtype_is_float(tensor->dtype);
    Offer offer = suits_link ? link_offer(tensor) : OFFER_HOST;
    Tensor *data = packed_on(likely_place(tensor, offer), tensor);
    Exchange *exchange = offer == OFFER_HOST ? exchange_new(data, reduction, PLAIN_TAG) : NULL;
    bool has_begun = group_agree(offer, "calls all_reduce for the %s of %s %s", reduce_ops[op].name,
                                 DTYPE_TEXT(data), SHAPE_TEXT(data));
    if (has_begun && link_settle(data)) {
        link_begin(data, op == WK_REDUCE_SUM ? COLLECTIVE_SUM : COLLECTIVE_AVERAGE, 0);
        link_finish(data);
    } else if (has_begun) {
        data = packed_on(&cpu_device, data);
        exchange_advance(exchange ? exchange : exchange_new(data, reduction, PLAIN_TAG), true);
    }
    if (!failed())
        write_back(tensor, data);
    group_leave(has_begun);
}

static void broadcast_between_hosts(const Tensor *data, int source)
{
    Mail *mail = mail_new(data, NULL);
    for (int64_t done = 0; done < bytes_of(data) && group_size() > 1; done += MOST_MESSAGE_BYTES) {
        mail_broadcast(mail, (char *)tensor_data(data) + done,
                       min_int(bytes_of(data) - done, MOST_MESSAGE_BYTES), source);
        mail_deliver(mail, true);
    }
}

/* `what` describes `tensor` to the other ranks. Returns whether messages have been sent. */
static bool broadcast_one(Tensor *tensor, int source, const char *what)
{
    Offer offer = link_offer(tensor);
    Tensor *data = packed_on(likely_place(tensor, offer), tensor);
    if (!group_agree(offer, "calls broadcast from rank %d for %s", source, what))
        return false;
    if (link_settle(data)) {
        link_begin(data, COLLECTIVE_BROADCAST, source);
        link_finish(data);
    } else {
        data = packed_on(&cpu_device, data);
        broadcast_between_hosts(data, source);
    }
    if (source != group_rank() && !failed())
        write_back(tensor, data);
    return true;
}

/* Small tensors share a parcel, in which each begins where an element of any dtype could. */
enum { PARCEL_BYTES = 32 << 20, PARCEL_ALIGNMENT = sizeof(double) };

static int64_t room_for(const Tensor *tensor)
{
    return round_up(min_int(bytes_of(tensor), PARCEL_BYTES + 1), PARCEL_ALIGNMENT);
}

static void copy_parcel(Tensors tensors, const Tensor *parcel, bool is_packing)
{
    for (int64_t i = 0, offset = 0; i < tensors.count && !failed(); i++) {
        Tensor *tensor = tensors.at[i];
        int64_t strides[MAX_DIMS];
        shape_strides(shape_of(tensor), strides);
        Tensor *place = tensor_over(parcel->storage, tensor->dtype, shape_of(tensor), strides,
                                    offset / dtype_size(tensor->dtype));
        tensor_copy(is_packing ? place : tensor, is_packing ? tensor : place);
        offset += room_for(tensor);
    }
}

static bool broadcast_parcel(Tensors tensors, int64_t bytes, int source)
{
    char what[sizeof(IntsText) + 16];
    if (tensors.count == 1) {
        snprintf(what, sizeof what, "%s %s", DTYPE_TEXT(tensors.at[0]), SHAPE_TEXT(tensors.at[0]));
        return broadcast_one(tensors.at[0], source, what);
    }
    uint32_t checksum = 0;
    for (int64_t i = 0; i < tensors.count; i++)
        checksum = checksum_with(checksum, tensors.at[i], i);
    snprintf(what, sizeof what,
             "%" PRId64 " tensors of %" PRId64 " bytes (their shapes and dtypes have the checksum "
             "%08x)",
             tensors.count, bytes, checksum);
    Tensor *parcel = tensor_full(INTS(bytes), WK_UINT8, device_of(tensors.at[0]), integer(0));
    if (source == group_rank())
        copy_parcel(tensors, parcel, true);
    bool has_begun = broadcast_one(parcel, source, what);
    if (source != group_rank())
        copy_parcel(tensors, parcel, false);
    return has_begun;
}

void dist_broadcast(Tensors tensors, int64_t source)
{
    if (!group_enter())
        return;
    if (source < 0 || source >= group_size())
        fail(WK_ERROR_VALUE, "the source is rank %" PRId64 ", but the ranks run from 0 to %d",
             source, group_size() - 1);
    for (int64_t i = 0; i < tensors.count && source != group_rank(); i++)
        tensor_check_writable(tensors.at[i]);
    bool has_begun = false;
    int64_t mark = temporaries_mark();
    for (int64_t first = 0, end = 0; first < tensors.count; first = end) {
        int64_t bytes = room_for(tensors.at[end++]);
        while (end < tensors.count && bytes + room_for(tensors.at[end]) <= PARCEL_BYTES)
            bytes += room_for(tensors.at[end++]);
        has_begun =
            broadcast_parcel((Tensors){tensors.at + first, end - first}, bytes, (int)source);
        temporaries_release(mark);
        if (failed())
            break;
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
    Tensor *own = packed_on(&cpu_device, tensor);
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
