/* What a part of an input unpacks to, through zlib. */
#ifndef WICK_IO_INFLATE_H
#define WICK_IO_INFLATE_H

#include "io/input.h"

typedef enum Packing { PACKING_DEFLATE, PACKING_GZIP } Packing;

/* Deflate cannot shrink anything by more than this. */
enum { LARGEST_DEFLATE_RATIO = 1032 };

/* Unpacks the next `packed_bytes` of `file`, which must outlast it, and may be read meanwhile. It
 * is read once from start to end, and its size is only a bound. NULL after failing. */
Input *inflate_open(Input *file, int64_t packed_bytes, Packing packing, FileName name);

/* Fails unless all has been read. This is what verifies gzip's checksum. */
void inflate_finish(Input *input);

#endif
