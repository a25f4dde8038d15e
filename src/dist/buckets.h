/* Gradients laid side by side in a few flat tensors, and the sum of each over the ranks. */
#ifndef WICK_DIST_BUCKETS_H
#define WICK_DIST_BUCKETS_H

#include "dist/exchange.h"

typedef struct Bucket {
    Tensor *values;
    int64_t begin, end; /* the parameters among which its own are */
    int64_t count;      /* how many are its own */
    int64_t arrivals;   /* how many of their gradients this pass has given */
    int tag;
    Exchange *exchange; /* while the hosts are summing it */
    Tensor *staged;     /* what they sum: `values`, or a copy on the CPU */
} Bucket;

typedef struct Slot {
    Bucket *bucket; /* NULL for a parameter that requires no gradient */
    Tensor *view;   /* of the bucket's values, in the parameter's shape */
    bool has_arrived;
} Slot;

typedef struct Layout {
    Object object;
    Slot *slots;     /* one for each parameter */
    Bucket *buckets; /* from the last parameter to the first, as backward mostly goes */
    int64_t slot_count, bucket_count;
    int64_t gradient_count, element_count;
    uint32_t checksum; /* of every shape, dtype and place */
    bool uses_link;    /* between the devices, instead of the hosts */
} Layout;

/* A collective inside group_enter: lays out the parameters that require gradients, and fails unless
 * every rank has the same. The call holds the result. NULL after failing. */
Layout *layout_new(Tensors parameters, int64_t bucket_bytes);

/* Whether no parameter has changed in a way that matters since. */
bool layout_fits(const Layout *layout, Tensors parameters);

/* Fills a bucket with `weight` times its gradients, or zeros for none, and begins its sum. */
void bucket_send(const Layout *layout, Bucket *bucket, Tensors parameters, double weight);

/* Helps that sum along or, if it `waits`, which it must do once, finishes it. */
void bucket_advance(const Layout *layout, Bucket *bucket, bool waits);

#endif
