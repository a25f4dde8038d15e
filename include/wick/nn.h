/* Layers, initialisers and gradient clipping. <wick/nn_gen.h> declares most of them. */
#ifndef WICK_NN_H
#define WICK_NN_H

#include <wick/ops_gen.h>
#include <wick/value.h>

/* A layer, or a sequence of them, with its parameters and buffers. */
typedef struct wk_module {
    uint64_t bits;
} wk_module;

/* An ordered dict from PyTorch's names to the module's parameters and buffers, whose memory it
 * shares. It is what wk_save_safetensors takes. */
WK_API wk_value wk_module_state(wk_module module);

/* Copies such a dict into the module, converting dtypes and devices. If a name is missing or
 * unknown, or a shape differs, it copies nothing. */
WK_API WK_CHECKED wk_status wk_module_load_state(wk_module module, wk_value state);

#endif
