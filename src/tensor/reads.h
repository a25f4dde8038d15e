/* A count of the times that the host has read tensor data, which a recorded step must not do. */
#ifndef WICK_TENSOR_READS_H
#define WICK_TENSOR_READS_H

#include <stdint.h>

/* Of all threads. */
extern uint64_t storage_reads;

#endif
