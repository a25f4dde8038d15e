/* Layers, initialisers and gradient clipping. <wick/nn_gen.h> declares most of them. */
#ifndef WICK_NN_H
#define WICK_NN_H

#include <wick/ops_gen.h>

/* A layer, or a sequence of them, with its parameters and buffers. */
typedef struct wk_module {
    uint64_t bits;
} wk_module;

#endif
