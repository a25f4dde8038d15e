/* A model's layers as a table for people. See wk_summary and wk_module_summary. */
#ifndef WICK_TRAIN_SUMMARY_H
#define WICK_TRAIN_SUMMARY_H

#include "nn/types.h"
#include "tensor/value.h"

Value *summary_of_layers(const Value *layers);
Value *summary_of_module(Module *module, Tensor *input);

#endif
