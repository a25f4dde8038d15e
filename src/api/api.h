/* The border between the public API and the inside. A public function enters, takes in its
 * arguments, does its work unless that failed, and leaves:
 *
 *     Call call;
 *     library_enter(&call, "relu");
 *     Tensor *input = take_tensor(handle, "input");
 *     return (wk_tensor){leave_with(&call, failed() ? NULL : op_relu(input))};
 *
 * Each take_ function checks one argument. If it is bad, the call fails with a message that names
 * it, and the result is harmless: the failed tensor, an empty list, or NULL for other objects. */
#ifndef WICK_API_API_H
#define WICK_API_API_H

#include "api/library.h"
#include "base/handle.h"
#include "ops/types.h"

/* Ends the call and returns its status. */
wk_status leave(Call *call);

/* Ends the call and returns the handle for `result`: absent for NULL, failed if the call is. */
uint64_t leave_with(Call *call, void *result);

/* Ends a call with several results, writing a handle for each wherever `handles` has a place. */
wk_status leave_with_all(Call *call, Tensors results, wk_tensor *const *handles);

Tensor *take_tensor(wk_tensor handle, const char *name);
Tensor *take_optional_tensor(wk_tensor handle, const char *name);
void *take_object(uint64_t bits, const ObjectType *type, const char *name);
void *take_optional_object(uint64_t bits, const ObjectType *type, const char *name);

/* An array of `count` handles of one type, as objects. If `may_be_absent`, absent ones are NULL. */
void *take_objects(const void *handles, int64_t count, const ObjectType *type, bool may_be_absent,
                   const char *name);
Tensors take_tensors(const wk_tensor *handles, int64_t count, bool may_be_absent, const char *name);

/* A NULL `values` with no count is an empty list, or for an optional one, an absent list. */
Ints take_ints(const int64_t *values, int64_t count, const char *name);
Ints take_optional_ints(const int64_t *values, int64_t count, const char *name);
Reals take_reals(const double *values, int64_t count, const char *name);
Reals take_optional_reals(const double *values, int64_t count, const char *name);

DType take_dtype(wk_dtype dtype, const char *name);

/* These take 0 as none. */
DType take_optional_dtype(wk_dtype dtype, const char *name);
Device *take_optional_device(wk_device device);

/* A member of an enumeration with `count` of them. */
int take_choice(int64_t choice, int count, const char *name);

/* Fails if `pointer` is NULL. Returns whether the call is still sound. */
bool take_pointer(const void *pointer, const char *name);

/* The same for an array, which may be NULL if it is empty. */
bool take_array(const void *items, int64_t count, const char *name);

/* Overwrites the defaults in `options`, a struct of `size` bytes that begins with its size, with as
 * much as the caller's `given` has, which may be NULL or from an older version. */
void take_options(void *options, int64_t size, const void *given);

/* Fills the caller's `out`, which begins with its size, with as much of `value` as it has room for.
 */
void give_struct(void *out, const void *value, int64_t size, const char *name);

/* Fills the first `size` bytes of `options` from `defaults`, which begin with their own size. */
void give_defaults(void *options, int64_t size, const void *defaults);

#endif
