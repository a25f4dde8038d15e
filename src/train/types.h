/* What the declarations of this layer take and return, beyond those of the layers below. */
#ifndef WICK_TRAIN_TYPES_H
#define WICK_TRAIN_TYPES_H

#include "optim/types.h"

typedef struct Callback Callback;
typedef struct Trainer Trainer;

extern const ObjectType callback_type, trainer_type;

#endif
