/* Drawing arguments. Each is usually a value with which the call can succeed, and strays from it as
 * often as the frame is wild. A frame may also put other sizes for the usual ones, the same in all
 * its arguments, so that shapes which are empty or huge still fit together.
 *
 * Only what C cannot check is always right: a pointer is NULL or has what its count says. */
#ifndef WICK_TESTS_CALLS_DRAW_H
#define WICK_TESTS_CALLS_DRAW_H

#include "caller.h"

/* Whether the next argument strays. */
bool strays(void);

/* Whether to set an option that the sample leaves alone. */
bool tries_option(void);

/* Values that surprise nobody, and values of every kind. */
int64_t plain_int(void);
int64_t plain_position(void);
double plain_real(void);
wk_dtype plain_dtype(void);
int64_t any_int(void);
double any_real(void);

/* What stands for a usual size in this frame. */
int64_t resized(int64_t usual);

int64_t draw_int(const char *name, int64_t usual);
int64_t draw_size(const char *name, int64_t usual);
double draw_real(const char *name, double usual);
wk_dtype draw_dtype(const char *name, wk_dtype usual);

/* The CPU, or no device at all: tests/gpu has the others. */
wk_device draw_device(const char *name);

/* What a callback returns. */
wk_status draw_status(void);

/* `usual` lists alternatives, as in "a|b". A path never leaves the working folder. */
const char *draw_text(const char *name, const char *usual);
const char *draw_path(const char *name, const char *usual);

#define LIST_OF(type, ...) (type const[]){__VA_ARGS__}, COUNT_OF(((type const[]){__VA_ARGS__}))
#define NUMBERS(...) LIST_OF(int64_t, __VA_ARGS__)

const int64_t *draw_sizes(const char *name, int64_t *count, const int64_t *usual, int usual_count);
const int64_t *draw_dims(const char *name, int64_t *count, const int64_t *usual, int usual_count);
const double *draw_reals(const char *name, int64_t *count, const double *usual, int usual_count);

/* How long a list is, and then the list itself or, with a count that is not 0, NULL. */
int64_t draw_length(int64_t usual);
void *draw_array(void *items, int64_t *count);

/* Room for a result, or NULL. */
void *draw_place(const char *name, int64_t bytes);

/* Room for options that claims to have `*size` bytes, or NULL. */
void *draw_room(int64_t *size);

/* A copy of a struct that begins with its size; or a shorter or longer one, or NULL. */
void *draw_struct(const char *name, const void *value);

/* Handles */

uint64_t draw_handle(const char *name, HandleKind kind);
const void *draw_handles(const char *name, int64_t *count, HandleKind kind);

/* Values */

wk_value draw_value(const char *name);

/* Takes over `state`, and usually gives it back, with one entry at any depth perhaps replaced. */
wk_value draw_state(wk_value state);

/* Tensors */

typedef enum Content {
    CONTENT_REAL,
    CONTENT_POSITIVE,
    CONTENT_UNIT,
    CONTENT_BELOW, /* the first of `sizes` is the bound */
    CONTENT_FLAGS,
    CONTENT_LISTED, /* `sizes` are the values */
    CONTENT_REAL_NUMBER,
    CONTENT_WHOLE_NUMBER,
    CONTENT_ABSENT,
    CONTENT_RECENT, /* an earlier result */
    CONTENT_FITTING /* shaped like part of an earlier argument */
} Content;

typedef enum Role { ROLE_INPUT, ROLE_FIXED, ROLE_WITH_GRAD, ROLE_WRITTEN } Role;

/* A tensor in the words of cli/samples.txt. */
typedef struct Usual {
    Content content;
    int count;
    int64_t sizes[6];
    double number;
    Role role;
} Usual;

#define USUAL(content, ...) \
    (&(Usual){content, COUNT_OF(((const int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define REAL(...) USUAL(CONTENT_REAL, __VA_ARGS__)
#define POSITIVE(...) USUAL(CONTENT_POSITIVE, __VA_ARGS__)
#define UNIT(...) USUAL(CONTENT_UNIT, __VA_ARGS__)
#define BELOW(...) USUAL(CONTENT_BELOW, __VA_ARGS__)
#define FLAGS(...) USUAL(CONTENT_FLAGS, __VA_ARGS__)
#define LISTED(...) USUAL(CONTENT_LISTED, __VA_ARGS__)
#define REAL_NUMBER(value) (&(Usual){CONTENT_REAL_NUMBER, .number = (value)})
#define WHOLE_NUMBER(value) (&(Usual){CONTENT_WHOLE_NUMBER, .number = (value)})
#define ABSENT (&(Usual){CONTENT_ABSENT})
#define RECENT (&(Usual){CONTENT_RECENT})
#define FITTING (&(Usual){CONTENT_FITTING})
#define USUALS(...) LIST_OF(Usual *, __VA_ARGS__)

/* These give `usual` a role, and return it. */
Usual *fixed(Usual *usual);
Usual *with_grad(Usual *usual);
Usual *written(Usual *usual);

wk_tensor draw_tensor(const char *name, const Usual *usual);
const wk_tensor *draw_tensors(const char *name, int64_t *count, Usual *const *usual,
                              int usual_count);

/* Usually a new tensor with the shape and dtype of `model`. */
wk_tensor draw_like(const char *name, wk_tensor model);

#endif
