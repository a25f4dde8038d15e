/* A launch is one run of one kernel, as plain data: it holds no pointer, so it can be run here,
 * kept for replay, or turned into commands for another process. kernels.h says what each means. */
#ifndef WICK_TENSOR_LAUNCH_H
#define WICK_TENSOR_LAUNCH_H

#include "tensor/kernels.h"
#include "tensor/tensor.h"

enum { MAX_OPERANDS = 16, MAX_SETTINGS = 8 };

typedef enum Access {
    ACCESS_ABSENT,    /* an optional operand that is not there */
    ACCESS_IMMEDIATE, /* one value, which is in the launch itself; all strides are 0 */
    ACCESS_READ,
    ACCESS_WRITE /* it may be read as well */
} Access;

typedef struct Operand {
    Access access;
    DType dtype;
    int ndim;
    uint32_t buffer; /* a storage's id */
    int64_t offset;  /* in elements, as are the strides */
    union {
        float float32;
        double float64;
        int64_t int64;
    } immediate;
    int64_t shape[MAX_DIMS];
    int64_t strides[MAX_DIMS];
} Operand;

struct Launch {
    Kernel kernel;
    int variant;
    DType arithmetic; /* float32, float64 or int64 */
    int operand_count;
    int64_t ints[MAX_SETTINGS]; /* settings that never change from step to step */
    double reals[MAX_SETTINGS];
    Operand operands[MAX_OPERANDS]; /* the first is written, and decides the device */
};

/* Starts a launch with no operands and zero settings. `dtype` decides its arithmetic. */
void launch_init(Launch *launch, Kernel kernel, int variant, DType dtype);

/* These add the next operand, absent if `tensor` is NULL. The call must hold the tensor. A number,
 * or one value on the CPU that another device is to read, becomes an immediate of the launch's
 * arithmetic type; any other operand on a second device fails the call. */
Operand *launch_write(Launch *launch, const Tensor *tensor);
Operand *launch_read(Launch *launch, const Tensor *tensor);

/* Adds an int64 immediate. */
Operand *launch_integer(Launch *launch, int64_t value);

/* Whether the device has this fused kernel for these operands. If not, compose its plain twin. */
bool launch_is_supported(const Launch *launch);

/* Runs the launch and, if the thread is recording, records it. Counts a write to each storage that
 * it writes. Does nothing if the call has failed or the first operand has no elements. */
void launch_submit(const Launch *launch);

/* The same for several launches on one device, none of them empty, in turn. */
void launch_submit_all(const Launch *const *launches, int64_t count);

/* The same for an upload: a KERNEL_COPY between contiguous operands of one dtype, from the CPU to
 * another device. */
void upload_submit(const Launch *launch);

/* Builds and submits one. */
void run_upload(Tensor *out, const Tensor *in);

/* Gives `operand` the leading dimensions `shape` by broadcasting all but its last `trailing`. */
void operand_broadcast(Operand *operand, Ints shape, int trailing);

/* Simplifies dimensions `begin` to `end`, which have the same sizes in every operand that has them,
 * and returns the new end. Those of size 1 go, though one stays if no other does, and neighbours
 * that are contiguous in every operand merge. Unless `by` is NULL, they are first put in the order
 * of its strides. Operands with fewer than `end` dimensions are left alone. */
int launch_simplify(Launch *launch, int begin, int end, const Operand *by);

static inline Ints operand_shape(const Operand *operand)
{
    return (Ints){operand->shape, operand->ndim};
}

static inline bool operand_is_buffer(const Operand *operand)
{
    return operand->access >= ACCESS_READ;
}

/* Fails the call with the message for a kernel's fault. */
void fault_raise(Fault fault);

#endif
