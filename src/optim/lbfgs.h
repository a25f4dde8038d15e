/* Limited-memory BFGS. */
#ifndef WICK_OPTIM_LBFGS_H
#define WICK_OPTIM_LBFGS_H

#include "optim/step.h"

/* Up to max_iter iterations. If it fails, the parameters and state are as they were. */
void lbfgs_step(const Group *group, Closure closure);

#endif
