/* Python's pickle format, to and from a tree of values, with PyTorch's way of naming tensors. */
#ifndef WICK_IO_PICKLE_H
#define WICK_IO_PICKLE_H

#include "io/input.h"
#include "io/output.h"
#include "tensor/list.h"

/* wick would manage any depth, but the languages that receive a tree recurse. */
enum { MOST_LEVELS = 1000 };

/* Whether a pickle of `bytes` may describe so many values, counting a shared one wherever it
 * appears. Sharing on two levels stays within this; lists of lists of shared lists soon do not. */
static inline bool pickle_may_unfold(int64_t bytes, int64_t values)
{
    return values <= max_int(1 << 24, saturating_mul(bytes, bytes));
}

/* Whether a view may have as many elements as it does, which strides of 0 make possible. */
static inline bool pickle_may_repeat(const Tensor *view)
{
    return view->numel <= max_int(INT64_C(1) << 32, saturating_mul(view->storage->bytes, 1 << 16));
}

/* The room for "module:name". */
enum { LONGEST_GLOBAL = 512 };

/* The callables that stand for NEWOBJ and NEWOBJ_EX, as they do in Python's `__reduce_ex__`. */
#define NEW_OBJECT "copyreg:__newobj__"
#define NEW_OBJECT_WITH_KEYWORDS "copyreg:__newobj_ex__"

/* Gives the value that a persistent id stands for, or fails. */
typedef Value *Resolver(void *context, const Value *id);

/* Reads one pickle from a file or memory, and leaves the input behind it. Nothing that it names is
 * run. `resolve` may be NULL if there must be no persistent ids. NULL after failing. */
Value *pickle_read(Input *input, Resolver *resolve, void *context);

/* Writes `root` in protocol 2, with only the opcodes that PyTorch's restricted reader takes, unless
 * a tuple contains itself. Each storage is named by its position in `storages`, which gets a tensor
 * over all of it. `output` is in memory, so that no other thread sees the tree meanwhile. */
void pickle_write(Output *output, Value *root, List *storages);

#endif
