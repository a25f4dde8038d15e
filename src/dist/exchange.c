/* The two hops of an all-reduce, taken for one piece of the data after another. */
#include "dist/exchange.h"

#include "dist/group.h"
#include "dist/mpi.h"
#include "tensor/primitives.h"

typedef enum Hop { HOP_NONE, HOP_SHARES, HOP_RESULTS } Hop;

struct Exchange {
    Object object;
    Tensor *data;
    Tensor *inbox; /* a row for each rank's part in this one's share */
    Mail *mail;
    Reduction reduction;
    int tag;
    Hop hop;            /* the one that is under way */
    int64_t begin, end; /* the piece, in elements */
};

typedef struct Share {
    int64_t begin, count;
} Share;

static void exchange_clear(Object *object)
{
    Exchange *exchange = (Exchange *)object;
    object_release(exchange->data);
    object_release(exchange->inbox);
    object_release(exchange->mail);
}

Exchange *exchange_new(Tensor *data, Reduction reduction, int tag)
{
    static const ObjectType type = {.name = "an exchange", .clear = exchange_clear};
    int64_t width =
        min_int(ceil_div(data->numel, group_size()), MOST_MESSAGE_BYTES / dtype_size(data->dtype));
    Tensor *inbox = tensor_new_as(data, INTS(group_size(), width));
    Tensor *alias = tensor_alias(data);
    Mail *mail = mail_new(data, inbox);
    Exchange *exchange = object_new(&type, sizeof *exchange);
    if (exchange)
        *exchange = (Exchange){exchange->object,
                               object_retain(alias),
                               object_retain(inbox),
                               object_retain(mail),
                               reduction,
                               tag};
    return exchange;
}

static Share share_of(const Exchange *exchange, int rank)
{
    int64_t count = exchange->end - exchange->begin;
    int64_t first = count * rank / group_size(), last = count * (rank + 1) / group_size();
    return (Share){exchange->begin + first, last - first};
}

static char *element_at(const Tensor *tensor, int64_t index)
{
    return (char *)tensor_data(tensor) + index * dtype_size(tensor->dtype);
}

static int64_t inbox_row(const Exchange *exchange, int rank)
{
    return rank * exchange->inbox->shape[1];
}

/* Each rank begins with its neighbour, so that they do not all turn to the same one. */
static void post(const Exchange *exchange)
{
    const Tensor *data = exchange->data;
    int64_t size = dtype_size(data->dtype);
    Share own = share_of(exchange, group_rank());
    for (int distance = 1; distance < group_size(); distance++) {
        int peer = (group_rank() + distance) % group_size();
        Share theirs = share_of(exchange, peer);
        Share sent = exchange->hop == HOP_SHARES ? theirs : own;
        if (exchange->hop == HOP_SHARES)
            mail_receive(exchange->mail, element_at(exchange->inbox, inbox_row(exchange, peer)),
                         own.count * size, peer, exchange->tag);
        else
            mail_receive(exchange->mail, element_at(data, theirs.begin), theirs.count * size, peer,
                         exchange->tag);
        mail_send(exchange->mail, element_at(data, sent.begin), sent.count * size, peer,
                  exchange->tag);
    }
}

static Tensor *run_of(const Tensor *tensor, int64_t begin, int64_t count)
{
    return tensor_view(tensor, INTS(count), (int64_t[]){1}, tensor->offset + begin);
}

/* Adding in place is faster than a reduction, but would round half precision at every rank. */
static void combine(const Exchange *exchange)
{
    const Tensor *inbox = exchange->inbox;
    Share own = share_of(exchange, group_rank());
    if (own.count == 0)
        return;
    int64_t mark = temporaries_mark();
    Tensor *result = run_of(exchange->data, own.begin, own.count);
    if (exchange->reduction == REDUCE_SUM && inbox->dtype == dtype_for_arithmetic(inbox->dtype)) {
        for (int rank = 0; rank < group_size(); rank++) {
            if (rank != group_rank())
                run_map(FORMULA_ADD, inbox->dtype, result,
                        TENSORS(result, run_of(inbox, inbox_row(exchange, rank), own.count)));
        }
    } else {
        run_copy(run_of(inbox, inbox_row(exchange, group_rank()), own.count), result);
        run_reduce(exchange->reduction, result,
                   tensor_view(inbox, INTS(group_size(), own.count), inbox->strides, 0), 1U << 0);
    }
    temporaries_release(mark);
}

bool exchange_advance(Exchange *exchange, bool waits)
{
    while (!failed() && mail_deliver(exchange->mail, waits)) {
        if (exchange->hop == HOP_SHARES) {
            combine(exchange);
            exchange->hop = HOP_RESULTS;
        } else if (exchange->end < exchange->data->numel) {
            exchange->begin = exchange->end;
            exchange->end = min_int(exchange->data->numel, exchange->end + exchange->inbox->numel);
            exchange->hop = HOP_SHARES;
        } else {
            return true;
        }
        post(exchange);
    }
    return false;
}
