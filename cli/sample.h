/* A sample is one call of one operation. It is run on the CPU and on a device, from one seed. */
#ifndef WICK_CLI_SAMPLE_H
#define WICK_CLI_SAMPLE_H

#include <stdbool.h>

#include <wick/wick.h>

enum { MOST_TENSORS = 16, FINDING_SIZE = 1024 };

/* How a sample's floating-point inputs are made. */
typedef struct Form {
    const char *name;
    wk_dtype dtype;
    int64_t step; /* between their elements in memory */
} Form;

typedef struct Run {
    wk_device device;
    Form form;
    wk_tensor inputs[MOST_TENSORS], results[MOST_TENSORS];
    int input_count, result_count;
    wk_status status; /* of the first failure */
    char message[FINDING_SIZE];
} Run;

typedef struct Sample {
    const char *operation;
    void (*call)(Run *run);
} Sample;

/* Those of one operation are together, and the last has no name. */
extern const Sample samples[];

typedef enum Outcome { OUTCOME_MATCHED, OUTCOME_DIFFERED, OUTCOME_FAILED, OUTCOME_LOST } Outcome;

/* Compares the results, the gradients, and the inputs afterwards. Unless they match, it says what
 * happened in `finding`, which has FINDING_SIZE. */
Outcome sample_compare(const Sample *sample, wk_device device, Form form, char *finding);

/* The tensors of samples.txt. */

#define INTS(...) (const int64_t[]){__VA_ARGS__}, sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t)

wk_tensor reals(Run *run, double low, double high, const int64_t *shape, int64_t ndim);
wk_tensor below(Run *run, int64_t high, const int64_t *shape, int64_t ndim);
wk_tensor flags(Run *run, const int64_t *shape, int64_t ndim);
wk_tensor listed(Run *run, const int64_t *values, int64_t count);
wk_tensor fixed(wk_tensor tensor);
wk_tensor on_cpu(wk_tensor tensor);
wk_tensor with_grad(wk_tensor tensor);

/* What a sample does with its operation's result. */

/* Returns whether the run has had no failure. */
bool note_status(Run *run, wk_status status);
void note_tensor(Run *run, wk_tensor result);
void note_unset(Run *run, wk_tensor result);
void note_list(Run *run, wk_list results);
void note_optimizer(Run *run, wk_optimizer optimizer);

/* Random values from `low` to `high`, drawn on the CPU and put on the run's device. */
wk_tensor draw(const Run *run, double low, double high, int64_t count, wk_dtype dtype);

#endif
