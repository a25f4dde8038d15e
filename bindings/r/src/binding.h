/* What the files of the R package share.
 *
 * R reports errors by jumping. So a handle is given to R's collector before anything that may
 * raise, and code that wick calls back touches R only inside guard(). */
#ifndef WICK_R_BINDING_H
#define WICK_R_BINDING_H

#include <stdbool.h>
#include <string.h>

#include <Rinternals.h>
#include <wick/wick.h>

/* conditions.c */

void conditions_init(void);

/* Raises an R error of the class that `status` stands for. */
__attribute__((noreturn, format(printf, 2, 3))) void refuse(wk_status status, const char *format,
                                                            ...);

/* Follows a call of wick: resumes a jump that left one of its callbacks, delivers its warnings, and
 * raises its error. */
void check(wk_status status);

/* Runs `body`, which may use R freely. A jump out of it is held until the next check(), and makes
 * the result WK_ERROR_CALLBACK. */
wk_status guard(SEXP (*body)(void *), void *data);
wk_status guard_without_interrupts(SEXP (*body)(void *), void *data);

/* Drops that jump instead. */
void forget_jump(void);

/* An R object as a callback's context, and that context's destructor. */
void *hold_context(SEXP object);
void drop_context(void *object);

/* Calls a function of the package's own with one argument. */
SEXP call_package(const char *name, SEXP argument);

/* What a message calls `value`. It lasts until the .Call ends. */
const char *description_of(SEXP value);

/* handles.c */

void handles_init(void);

/* These take over a result, and then check() it. An absent one becomes NULL. */
SEXP wrap_handle(uint64_t bits);
SEXP wrap_tensor(wk_tensor tensor);
SEXP wrap_list(wk_list list);

/* The same without the check, for each of several results. */
SEXP adopt_tensor(wk_tensor tensor);

/* These add an owner. */
SEXP borrow_handle(uint64_t bits);
SEXP borrow_tensor(wk_tensor tensor);
SEXP borrow_tensors(const wk_tensor *tensors, int64_t count);

bool is_handle(SEXP value);
bool is_tensor(SEXP value);

/* NULL becomes absent. The array of a list's handles lasts until the .Call ends. */
uint64_t bits_of(SEXP value);
wk_tensor tensor_of(SEXP value);
const void *handles_of(SEXP list);

/* The same, with an owner added for wick to take over. */
wk_tensor owned_tensor_of(SEXP value);

/* lifetimes.c */

/* A wrapper that takes over a handle, which keeps `bytes` of memory alive. */
SEXP new_owner(uint64_t bits, SEXP tag, double bytes);

/* Raises if the wrapper has been released or serialized. */
uint64_t owned_bits(SEXP wrapper);

/* Releases the handle without waiting for the collector. */
void release_now(SEXP wrapper);

/* Runs R's collector if tensors have grown enough since it last ran. */
void relieve_pressure(void);

/* Runs it now, and frees the tensors that only their own hooks refer to as well. */
void collect_fully(void);

/* These go around a call of an R function that returns. Of the tensors that were wrapped meanwhile,
 * none can be on R's stacks but its result, so those that no R object refers to are garbage.
 * Releasing them at once keeps a step's memory in the processor's cache. */
int64_t current_mark(void);
void release_tensors_since(int64_t mark, SEXP result, bool even_if_referenced);

/* hooks.c */

void hooks_init(void);

/* Says whether the backward that is about to run keeps its graph, and returns what was said before.
 */
bool note_retaining(bool retains);

/* Between these two, the collector sees that the hooks which only `wrapper` keeps are its own. */
void loosen_hooks_of(SEXP wrapper);
void tighten_hooks(void);

/* arrays.c */

wk_tensor_info info_of(wk_tensor tensor);
bool is_array(SEXP value);

/* 0 leaves `dtype` to the type of `array`, and means the CPU. */
SEXP tensor_from_array(SEXP array, wk_dtype dtype, wk_device device);

/* positions.c: between tensors that count from 1 and from 0. */

SEXP positions_from_one(SEXP tensor);
SEXP labels_from_one(SEXP tensor);
SEXP positions_from_zero(SEXP tensor);

/* What stands for a position of 0, being out of range whether or not negative ones wrap. */
#define POSITION_ZERO INT32_MIN

/* arguments.c */

bool is_number(SEXP value);
int64_t integer_of(SEXP value, const char *name);
const char *text_of(SEXP value, const char *name);
const char *path_of(SEXP value, const char *name);
wk_device device_of(SEXP value);
wk_dtype dtype_of(SEXP value);

/* A copy that lasts until the .Call ends. */
const char *lasting_copy(const char *text);

/* The element of a list with that name, or NULL. */
SEXP element(SEXP list, const char *name);

/* tensor.c */

/* The name of the device that with_device has chosen for new tensors, or NULL. */
SEXP default_device(void);

/* memo.c */

typedef struct Memo {
    uint64_t *keys; /* 0 where a place is free; they last until the .Call ends */
    SEXP objects;   /* a list, with NULL at those places */
    R_xlen_t count;
    PROTECT_INDEX protection;
} Memo;

/* Makes an empty one, which counts as one PROTECT. */
void memo_begin(Memo *memo);

/* R's NULL if it has no such key. */
SEXP memo_find(const Memo *memo, uint64_t key);

/* `key` is new and not 0, and `object` is protected. */
void memo_add(Memo *memo, uint64_t key, SEXP object);

/* values.c */

/* These convert a shared list or string once, so the result shares it too. The first takes over
 * `result`. The second gives a wrapper, for lists, tensors, raw vectors and scalars. */
SEXP value_to_r(wk_value result);
SEXP value_from_r(SEXP object);
wk_value value_of(SEXP wrapper);

/* For .External: the names of some declarations, and the arguments for one of them. */
SEXP r_call(SEXP call);

/* What R calls by .Call, as C_name, and with how many arguments. */
/* clang-format off */
#define ENTRIES(X) \
    X(dot_place, 2) X(mark, 0) X(sweep, 2) X(from_array, 3) X(to_array, 1) X(describe, 2) X(format, 1) \
    X(set_data, 2) X(identity, 1) X(index, 2) X(index_assign, 3) X(dtype_names, 0) \
    X(default_dtype, 1) X(parse_device, 1) X(device_count, 1) X(device_info, 1) X(synchronize, 1) \
    X(empty_cache, 1) X(threads, 1) X(memory_usage, 0) X(set_memory_limit, 1) X(generator, 1) \
    X(seed, 2) X(mode, 2) X(set_requires_grad, 2) X(get_grad, 1) X(set_grad, 2) \
    X(retain_grad, 1) X(grad_fn, 1) X(differentiate, 4) X(register_hook, 2) X(remove_hook, 1) \
    X(record_function, 5) X(step_with, 2) X(save, 2) X(load, 1) X(save_safetensors, 2) \
    X(state, 2) X(load_state, 3) X(capture, 0) X(capture_call, 4) X(capture_replays, 1) \
    X(callback, 4) X(hand_back, 2) X(train, 5) X(trainer_history, 1) X(trainer_state, 1) X(trainer_set_state, 2) \
    X(default_device, 1) X(random_state, 1) X(rank, 0) X(is_shared, 1) X(nest, 2) X(dtype_size, 1)
/* clang-format on */

#define TAKES_0 void
#define TAKES_1 SEXP
#define TAKES_2 SEXP, SEXP
#define TAKES_3 SEXP, SEXP, SEXP
#define TAKES_4 SEXP, SEXP, SEXP, SEXP
#define TAKES_5 SEXP, SEXP, SEXP, SEXP, SEXP
#define AS_PROTOTYPE(name, count) SEXP r_##name(TAKES_##count);
ENTRIES(AS_PROTOTYPE)

#endif
