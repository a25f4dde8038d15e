/* A tensor is a strided view of a storage. Nothing here records gradients.
 *
 * Every function that returns a tensor returns one that the call holds, and never NULL: after a
 * failure it is tensor_failed(). So NULL is free to mean an absent optional tensor. */
#ifndef WICK_TENSOR_TENSOR_H
#define WICK_TENSOR_TENSOR_H

#include "base/error.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"
#include "tensor/storage.h"

typedef struct Tensor Tensor;

/* A tensor's part in differentiation. Only src/autograd looks inside. */
typedef struct History {
    struct Node *node;        /* what computed it; NULL for a leaf */
    struct Node *accumulator; /* where its own gradient is kept */
    Tensor *base;             /* the tensor that this is a view of, which is not a view itself */
    uint32_t output;          /* which of the node's results it is */
    uint32_t rewrites; /* how often `node` was replaced; in a view, the base's count at the time */
    bool requires_grad;
    bool is_untracked_view; /* it shares memory with a tensor that would not hear of writes */
} History;

struct Tensor {
    Object object;
    Storage *storage;
    int64_t offset; /* in elements */
    int64_t numel;
    DType dtype;
    int ndim;
    bool is_contiguous;
    bool is_number; /* stands for a plain number: see wk_real */
    History history;
    int64_t shape[MAX_DIMS];
    int64_t strides[MAX_DIMS]; /* in elements, and never negative */
};

/* A borrowed list of tensors. */
typedef struct Tensors {
    Tensor *const *at;
    int64_t count;
} Tensors;

/* A literal list, which lasts to the end of the enclosing block: TENSORS(input, weight). */
#define TENSORS(...) \
    ((Tensors){(Tensor *const[]){__VA_ARGS__}, COUNT_OF(((Tensor *const[]){__VA_ARGS__}))})

extern const ObjectType tensor_type;

/* What stands for every tensor once the call has failed: float32, no dimensions, one element. */
Tensor *tensor_failed(void);

/* Fails the call and gives that stand-in, for `return fail_tensor(...)`. */
#define fail_tensor(status, ...) (error_raise(status, 0, __VA_ARGS__), tensor_failed())

static inline Ints shape_of(const Tensor *tensor)
{
    return (Ints){tensor->shape, tensor->ndim};
}

static inline Ints strides_of(const Tensor *tensor)
{
    return (Ints){tensor->strides, tensor->ndim};
}

static inline Device *device_of(const Tensor *tensor)
{
    return tensor->storage->device;
}

/* The size of dimension `dim`, from the back if negative, or 1 if there is no such dimension. */
static inline int64_t size_of(const Tensor *tensor, int dim)
{
    dim = dim < 0 ? dim + tensor->ndim : dim;
    return dim >= 0 && dim < tensor->ndim ? tensor->shape[dim] : 1;
}

/* "[2, 3]" and "float32", for messages. */
#define SHAPE_TEXT(tensor) INTS_TEXT(shape_of(tensor))
#define DTYPE_TEXT(tensor) dtype_name((tensor)->dtype)

/* The first element of a tensor on the CPU. */
static inline void *tensor_data(const Tensor *tensor)
{
    return tensor->storage->data + tensor->offset * dtype_size(tensor->dtype);
}

/* Whether it is one value on the CPU, which may be combined with tensors on any device. */
static inline bool tensor_is_host_scalar(const Tensor *tensor)
{
    return tensor->ndim == 0 && device_of(tensor) == &cpu_device;
}

/* An uninitialised, contiguous tensor. */
Tensor *tensor_new(Ints shape, DType dtype, Device *device);

/* The same with the dtype and device of `like`. */
static inline Tensor *tensor_new_as(const Tensor *like, Ints shape)
{
    return tensor_new(shape, like->dtype, device_of(like));
}

/* An uninitialised tensor with no gaps, whose dimensions lie in memory in the order of those of
 * `like`. An elementwise kernel then walks both in step. */
Tensor *tensor_new_like(const Tensor *like, DType dtype, Device *device);

/* The strides that tensor_new_like would choose. */
void tensor_dense_strides(const Tensor *tensor, int64_t *strides);

/* A view of `storage`, after checking that it stays inside it. */
Tensor *tensor_over(Storage *storage, DType dtype, Ints shape, const int64_t *strides,
                    int64_t offset);

/* Another view of the storage of `tensor`. */
static inline Tensor *tensor_view(const Tensor *tensor, Ints shape, const int64_t *strides,
                                  int64_t offset)
{
    return tensor_over(tensor->storage, tensor->dtype, shape, strides, offset);
}

/* The same elements, with no history. */
Tensor *tensor_alias(const Tensor *tensor);

/* Makes `tensor` view what `source` views, and leaves its history alone. If other calls can reach
 * `tensor`, call_wait_until_alone comes first. */
void tensor_set_view(Tensor *tensor, const Tensor *source);

/* Numbers: see wk_real. */
Tensor *real(double value);
Tensor *integer(int64_t value);
Tensor *boolean(bool value);

/* One past the last element that a view with this layout touches, sticking at INT64_MAX; `offset`
 * if it has no elements. */
int64_t layout_end(Ints shape, const int64_t *strides, int64_t offset);

/* Whether two of its elements may be the same place in memory, as after expand. */
bool tensor_overlaps_itself(const Tensor *tensor);

/* Whether they view one storage, or two that may borrow the same memory. */
static inline bool may_share_memory(const Tensor *a, const Tensor *b)
{
    return a->storage == b->storage || (a->storage->foreign_writers && b->storage->foreign_writers);
}

/* Whether they may have an element in common. */
bool tensors_overlap(const Tensor *a, const Tensor *b);

/* Whether each position in one is the same place in memory as in the other. */
bool tensors_coincide(const Tensor *a, const Tensor *b);

#endif
