/* wick: deep-learning training that never takes its host down. Start with <wick/base.h>. */
#ifndef WICK_WICK_H
#define WICK_WICK_H

#include <wick/autograd.h>
#include <wick/base.h>
#include <wick/capture.h>
#include <wick/device.h>
#include <wick/distributed.h>
#include <wick/format.h>
#include <wick/indexing.h>
#include <wick/io.h>
#include <wick/nn_gen.h>
#include <wick/ops_gen.h>
#include <wick/optim_gen.h>
#include <wick/tensor.h>
#include <wick/train_gen.h>

#endif
