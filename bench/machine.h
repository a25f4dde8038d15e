/* What the benchmarks say about the processor. */
#ifndef WICK_BENCH_MACHINE_H
#define WICK_BENCH_MACHINE_H

/* Its name, or "an unnamed processor". */
const char *machine_name(void);

/* The float32 GFLOP/s of a few milliseconds of nothing but multiply-adds, in the current
 * instruction set and on all of the pool's threads. Needs a call. */
double machine_peak(void);

#endif
