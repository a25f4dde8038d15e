/* Sums of products over labelled dimensions. */
#ifndef WICK_OPS_CONTRACTION_H
#define WICK_OPS_CONTRACTION_H

#include "ops/op.h"

/* A label is a place in `label_letters`, or one after them for a dimension under an ellipsis. */
enum { LETTERS = 52, LABELS = LETTERS + MAX_DIMS };
extern const char label_letters[LETTERS + 1];

/* A tensor, with a label for each dimension. */
typedef struct Term {
    Tensor *tensor;
    Shape labels;
} Term;

/* Where `label` first is among `labels`, or -1. */
int find_label(const Shape *labels, int64_t label);

/* Adds `change` to the count in `uses` of each of `labels`. */
void count_uses(int64_t *uses, const Shape *labels, int change);

/* The product of at least one term, summed over the labels that `output` lacks. Each of its labels
 * is in some term. Changes `terms`. */
Tensor *contract(Term *terms, int64_t count, const Shape *output);

#endif
