/* Choosing how far to go along a direction of descent. */
#ifndef WICK_OPTIM_LINE_SEARCH_H
#define WICK_OPTIM_LINE_SEARCH_H

#include "tensor/tensor.h"

/* What is known at the distance `t` along the line. */
typedef struct Probe {
    double t, loss, slope;
    Tensor *grad;
} Probe;

typedef struct Line {
    Probe (*probe)(void *context, double t);
    void *context;
    Probe origin;
    double resolution; /* distances closer than this are not worth telling apart */
    int64_t budget;    /* of probes after the first */
} Line;

/* A point that meets the strong Wolfe conditions, or else the best that was found. Starts at `t`.
 * See Nocedal and Wright, Numerical Optimization, section 3.5. */
Probe line_search(const Line *line, double t);

#endif
