/* Tensors: their dtypes and devices, how to ask about them, and how data gets in and out. */
#ifndef WICK_TENSOR_H
#define WICK_TENSOR_H

#include <wick/base.h>

enum { WK_MAX_DIMS = 16 };

typedef struct wk_tensor {
    uint64_t bits;
} wk_tensor;

/* No tensor, where one is optional. */
#ifdef __cplusplus
#define WK_NONE (wk_tensor{WK_ABSENT})
#else
#define WK_NONE ((wk_tensor){WK_ABSENT})
#endif

/* Dtypes. In options, 0 leaves the choice to the operation. */

typedef int64_t wk_dtype;
enum {
    WK_BOOL = 1, /* one byte; any value but 0 is true */
    WK_UINT8,
    WK_INT8,
    WK_INT16,
    WK_INT32,
    WK_INT64,
    WK_FLOAT16,
    WK_BFLOAT16,
    WK_FLOAT32,
    WK_FLOAT64
};

/* "float32" and so on, or NULL if `dtype` is not one. */
WK_API const char *wk_dtype_name(wk_dtype dtype);

/* The bytes in one element, or 0 if `dtype` is not one. */
WK_API int64_t wk_dtype_size(wk_dtype dtype);

/* The dtype of an operation on two tensors of these dtypes. */
WK_API WK_CHECKED wk_status wk_promote_types(wk_dtype first, wk_dtype second, wk_dtype *result);

/* The floating-point dtype that is used where none is named: float32 at first. Process-wide. */
WK_API WK_CHECKED wk_status wk_set_default_dtype(wk_dtype dtype);
WK_API WK_CHECKED wk_status wk_get_default_dtype(wk_dtype *dtype);

/* Devices. A device is its kind plus its index: WK_CUDA + 1. In options, 0 leaves the choice to the
 * operation. */

typedef int64_t wk_device;
enum { WK_CPU = 1 << 16, WK_CUDA = 2 << 16, WK_OPENCL = 3 << 16, WK_MPS = 4 << 16 };

/* Reads "cpu", "opencl", "cuda:1" and the like. It does not check that the device exists.
 * "auto" is what wk_best_device gives. */
WK_API WK_CHECKED wk_status wk_device_parse(const char *name, wk_device *device);

/* "cpu", "cuda", "opencl" or "mps", or NULL if `device` is not one. */
WK_API const char *wk_device_kind_name(wk_device device);

/* Waits until `device` has finished its work, and reports any error in it. */
WK_API WK_CHECKED wk_status wk_synchronize(wk_device device);

/* Numbers: what `2` and `0.5` are in `x * 2 + 0.5`. Each is a tensor with no dimensions that goes
 * with any device and takes the precision of the tensors around it. */

WK_API wk_tensor wk_real(double value);
WK_API wk_tensor wk_integer(int64_t value);
WK_API wk_tensor wk_boolean(wk_bool value);

/* Questions */

typedef struct wk_tensor_info {
    int64_t size; /* set this to sizeof(wk_tensor_info) */
    wk_dtype dtype;
    wk_device device;
    int64_t ndim;
    int64_t numel;
    int64_t offset;  /* of the first element in its storage, in elements */
    int64_t storage; /* equal for two live tensors if they are views of the same memory */
    int64_t storage_bytes;
    int64_t version; /* grows with every write to that memory */
    wk_bool is_contiguous;
    wk_bool requires_grad;
    wk_bool is_leaf;
    int64_t shape[WK_MAX_DIMS];
    int64_t strides[WK_MAX_DIMS]; /* in elements */
} wk_tensor_info;

WK_API WK_CHECKED wk_status wk_describe(wk_tensor tensor, wk_tensor_info *info);

/* The length of one dimension; a negative `dim` counts from the last. */
WK_API WK_CHECKED wk_status wk_size(wk_tensor tensor, int64_t dim, int64_t *size);

/* Data */

/* A new tensor holding a copy of `data`, whose elements are of `dtype` in row-major order. */
WK_API wk_tensor wk_from_data(const void *data, const int64_t *shape, int64_t ndim, wk_dtype dtype,
                              wk_device device);

/* Copies the elements out in row-major order, converted to `dtype`. `bytes` must be their size. */
WK_API WK_CHECKED wk_status wk_to_data(wk_tensor tensor, void *data, int64_t bytes, wk_dtype dtype);

/* The value of a tensor with one element. */
WK_API WK_CHECKED wk_status wk_item(wk_tensor tensor, double *value);
WK_API WK_CHECKED wk_status wk_item_integer(wk_tensor tensor, int64_t *value);

/* A CPU tensor over the caller's memory, which must be aligned for `dtype` and stay valid until
 * wick calls `destroy(context)`. `strides` are in elements and not negative; NULL means row-major.
 * Writing to a read-only tensor is an error. */
WK_API wk_tensor wk_from_memory(void *data, const int64_t *shape, const int64_t *strides,
                                int64_t ndim, wk_dtype dtype, wk_bool read_only, void *context,
                                wk_destructor destroy);

typedef struct wk_loan {
    uint64_t bits;
} wk_loan;

/* Lends out a CPU tensor's memory: `*data` is its first element, and is valid until the loan is
 * released. The borrower may write to it unless `*read_only` is set, so for as long as a loan
 * lasts, backward keeps its own copies of these values. */
WK_API wk_loan wk_lend_memory(wk_tensor tensor, void **data, wk_bool *read_only);

/* Makes `tensor` a view of the memory of `source`, with its shape, dtype and device. It remains
 * the same tensor, with its handle, gradient and hooks. */
WK_API WK_CHECKED wk_status wk_set_data(wk_tensor tensor, wk_tensor source);

/* Lists: what an operation with any number of results returns. A list owns its tensors. */

typedef struct wk_list {
    uint64_t bits;
} wk_list;

WK_API WK_CHECKED wk_status wk_list_size(wk_list list, int64_t *size);

/* The tensor at `index`, which may be absent. The caller owns it, as with every result. */
WK_API wk_tensor wk_list_at(wk_list list, int64_t index);

/* Adds `tensor`, which may be absent. Fails once wk_list_items has been called. */
WK_API WK_CHECKED wk_status wk_list_append(wk_list list, wk_tensor tensor);

/* Lends all its tensors as an array, for a function that takes one. The list owns the array and the
 * handles in it. */
WK_API WK_CHECKED wk_status wk_list_items(wk_list list, const wk_tensor **items, int64_t *count);

/* Random numbers. A generator is a seed and a position in that seed's stream, which is the same on
 * every device. An absent generator means the process-wide one. */

typedef struct wk_generator {
    uint64_t bits;
} wk_generator;

WK_API wk_generator wk_generator_new(int64_t seed);
WK_API wk_generator wk_default_generator(void);
WK_API WK_CHECKED wk_status wk_generator_get_state(wk_generator generator, int64_t *seed,
                                                   int64_t *position);
WK_API WK_CHECKED wk_status wk_generator_set_state(wk_generator generator, int64_t seed,
                                                   int64_t position);

/* Restarts the process-wide generator, whose seed is otherwise different in every process. */
WK_API WK_CHECKED wk_status wk_manual_seed(int64_t seed);

#endif
