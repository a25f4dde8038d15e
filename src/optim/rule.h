/* The algorithms as data: which settings each has, and what it remembers of a parameter. */
#ifndef WICK_OPTIM_RULE_H
#define WICK_OPTIM_RULE_H

#include <wick/optim.h>

#include "tensor/tensor.h"

enum { ALGORITHM_COUNT = WK_RPROP + 1, MOST_SETTINGS = 8, MOST_SLOTS = 10 };

/* An algorithm with its settings. Those that it lacks are 0, and switches are 0 or 1. */
typedef struct Rule {
    int algorithm;
    double lr, weight_decay, eps, maximize, decoupled_weight_decay;
    double momentum;  /* or beta1 */
    double smoothing; /* of squared gradients: beta2, alpha or rho */
    double dampening, nesterov, amsgrad, centered;
    double lr_decay, initial_accumulator_value, momentum_decay;
    double lambd, power, t0;                         /* ASGD calls the power alpha */
    double shrinkage, growth, least_step, most_step; /* Rprop's etas and step_sizes */
    double max_iter, max_eval, tolerance_grad, tolerance_change, history_size, strong_wolfe;
} Rule;

typedef enum Range {
    RANGE_NUMBER,
    RANGE_FINITE,
    RANGE_NOT_NEGATIVE,
    RANGE_BELOW_ONE,
    RANGE_UP_TO_ONE,
    RANGE_FRACTION,
    RANGE_ABOVE_ONE,
    RANGE_COUNT,
    RANGE_SWITCH
} Range;

typedef struct Setting {
    const char *name;
    size_t offset; /* in a Rule */
    Range range;
    const char *pair; /* NULL, or the name under which it is saved with its neighbour */
    int place;        /* in that pair */
} Setting;

typedef enum SlotKind {
    SLOT_ELEMENTS, /* a value for each element of the parameter */
    SLOT_COUNTER,  /* one value, which starts at 0 */
    SLOT_PRODUCT,  /* one value, which starts at 1 */
    SLOT_FREE      /* its algorithm makes and checks it */
} SlotKind;

/* One tensor of a parameter's state. */
typedef struct Slot {
    const char *name;
    SlotKind kind;
    size_t needs;      /* the offset of a setting without which it is not used, or 0 */
    bool starts_at_lr; /* whatever its kind says */
} Slot;

/* Both lists end with a NULL name. */
typedef struct Algorithm {
    const char *name;
    Setting settings[MOST_SETTINGS + 1];
    Slot slots[MOST_SLOTS + 1];
} Algorithm;

extern const Algorithm algorithms[ALGORITHM_COUNT];

static inline int slot_count(int algorithm)
{
    int count = 0;
    while (algorithms[algorithm].slots[count].name)
        count++;
    return count;
}

static inline double rule_get(const Rule *rule, size_t offset)
{
    return *(const double *)((const char *)rule + offset);
}

static inline bool rule_uses(const Rule *rule, const Slot *slot)
{
    return !slot->needs || rule_get(rule, slot->needs) != 0;
}

/* Fails, and changes nothing, if `value` is out of the setting's range. */
void rule_set(Rule *rule, const Setting *setting, double value);

/* The setting of this name, or NULL after failing. */
const Setting *rule_find(const Rule *rule, const char *name);

/* Checks each setting, and also what only the start of training rules out. */
bool rule_check_new(const Rule *rule);

#endif
