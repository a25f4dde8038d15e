/* The C library's functions for vectors of float32: vector_exp, vector_sin and so on.
 *
 * They are within a few units in the last place over the whole range (tests/cpu/test_math.c has the
 * bound of each), and treat NaN, infinities, signed zeros and subnormals as C does.
 *
 * Coefficients are minimax fits of the function named beside them, weighted by their effect on the
 * relative error of the result: Lawson's reweighted least squares on 400 Chebyshev nodes, rounding
 * one coefficient at a time to float32, from the lowest, and fitting the rest again. */
#ifndef WICK_CPU_SIMD_MATH_H
#define WICK_CPU_SIMD_MATH_H

#include "cpu/simd/arithmetic.h"
#include "cpu/simd/exponential.h"
#include "cpu/simd/trigonometry.h"

#endif
