/* What the library passes to a kernel. Both compile this file. */
#ifndef WICK_GPU_KERNELS_ARGUMENTS_H
#define WICK_GPU_KERNELS_ARGUMENTS_H

#ifndef KERNEL
#include <stdint.h>
#endif

#define GROUP_SIZE 256
enum { VIEW_COUNT = 5, VIEW_DIMS = 16, SETTING_COUNT = 8 };

/* How many elements an item of a special map or reduction has in flight. */
enum { SPECIAL_BATCH = 4, REDUCE_BATCH = 8 };

/* The side of the square of a matrix product that one group computes. */
enum { TILE = 64 };

/* How many terms of a small product's sum an item has in flight. */
enum { DOT_BATCH = 8 };

/* The side of the square of a recurrent layer's product that one item computes. */
enum { RECUR_PATCH = 4 };

/* What a view has in place of a dtype if it has no buffer. */
enum { VIEW_IMMEDIATE = -1, VIEW_ABSENT = 0 };

typedef struct View {
    int64_t dtype;
    int64_t offset; /* in elements; or the bits of an immediate, whose strides are 0 */
    int64_t strides[VIEW_DIMS];
} View;

/* With the buffers, this must stay within the 1,024 bytes that OpenCL promises. */
typedef struct Arguments {
    int32_t variant, operation;
    int32_t outer_dims, ndim;
    int64_t rows;   /* the product of the outer dimensions */
    int64_t length; /* and of the others */
    int64_t shape[VIEW_DIMS];
    int64_t settings[SETTING_COUNT];
    View views[VIEW_COUNT];
} Arguments;

/* A fused kernel has more views, of fewer dimensions. Its members are named as those above, so that
 * the same macros serve both. */
enum { FUSED_VIEW_COUNT = 15, FUSED_DIMS = 4 };

typedef struct FusedView {
    int64_t dtype, offset, strides[FUSED_DIMS];
} FusedView;

enum { NOT_FIXED = -1 };

typedef struct FusedArguments {
    int32_t variant, operation;
    int64_t shape[SETTING_COUNT];
    int64_t settings[SETTING_COUNT];
    float reals[SETTING_COUNT];
    FusedView views[FUSED_VIEW_COUNT];
} FusedArguments;

/* A table has as many rows as the optimizer's can in OpenCL's 1,024 bytes, or in CUDA's 4,096. */
enum { SHORT_TABLE_ROWS = 8, LONG_TABLE_ROWS = 35, TABLE_SEARCH_STEPS = 6 };
#ifndef TABLE_ROWS
#define TABLE_ROWS LONG_TABLE_ROWS
#endif

typedef struct ValueView {
    int64_t dtype, offset;
} ValueView;

/* Each row has groups of its own, which take so many elements each. */
enum { TABLE_SPAN = SPECIAL_BATCH * GROUP_SIZE };

typedef struct CopyEntry {
    int64_t first_group, count;
    int64_t out, in; /* offsets, unless `in` is the bits with which to fill */
    int32_t is_fill, dtype;
} CopyEntry;

typedef struct CopyArguments {
    int32_t entry_count;
    CopyEntry entries[TABLE_ROWS];
} CopyArguments;

/* The optimizer's columns are the parameter, its gradient and its state. */
enum { UPDATE_COLUMNS = 6 };

typedef struct UpdateEntry {
    int64_t first_group, count;
    int64_t offsets[UPDATE_COLUMNS]; /* negative for absent state */
} UpdateEntry;

typedef struct UpdateArguments {
    int32_t variant, entry_count, is_nesterov;
    float reals[SETTING_COUNT];
    ValueView views[2]; /* lr and momentum */
    UpdateEntry entries[TABLE_ROWS];
} UpdateArguments;

/* A bundle's text has all else as constants. */
enum { MOST_STAGES = 32, MOST_STAGE_BUFFERS = 96 };

typedef struct BundleArguments {
    int32_t operations[MOST_STAGES];
} BundleArguments;

/* Each kernel's settings, which its file explains. */
enum { REDUCE_LANES, REDUCE_LANES_ARE_ADJACENT, REDUCE_PARTS, REDUCE_DIVISOR };
enum { SCAN_CHUNK, SCAN_CHUNKS_ARE_ADJACENT, SCAN_WRITES_TOTALS };
enum { SORT_RUN, SORT_SPAN };
enum { GATHER_SIZE, GATHER_STRIDE, GATHER_FAULT };
enum { MATMUL_DEPTH, DOT_LANES, DOT_LANES_ARE_ADJACENT };
enum { WINDOW_STRIDE = 0, WINDOW_PADDING = 2, WINDOW_DILATION = 4, WINDOW_IMAGE = 6 };
enum { UPDATE_SQUARE_WEIGHT = 6, UPDATE_LOG_SMOOTHING }; /* reals */
enum {
    RECUR_IS_BACKWARD,
    RECUR_GOES_DOWN,
    RECUR_FIRST_TURN,
    RECUR_END_TURN,
    RECUR_KEPT_SLOTS,
    RECUR_UNITS,
    RECUR_SEQUENCES,
    RECUR_LANES
};
enum { ROWS_STRIP = 5, ROWS_TEAM, ROWS_PARTS };
enum { ROWS_ADD_PARTS = 2 }; /* a third variant */

/* The side of attention's tiles. */
enum { ATTENTION_BLOCK = 32 };

/* On tensor cores, the rows that a warp owns, and the settings that follow the launch's own. */
enum { ATTENTION_WARP_ROWS = 16 };
enum { ATTENTION_IS_ALIGNED = 2, ATTENTION_WARPS };

/* How many items find the place of one element in a short row. */
enum { RANK_TEAM = 32 };

/* How many items a layer of a recurrent stack takes, for each sequence. */
#define STACK_PITCH(size) (((size) + 3) / 4 * 4)

/* A sliding window's shape, and the immediate view that says into how many parts it cuts a sum. */
enum { SLIDE_BATCH, SLIDE_GROUPS, SLIDE_CHANNELS, SLIDE_FILTERS, SLIDE_IMAGE, SLIDE_POSITIONS = 6 };
enum { SLIDE_PARTS = 4 };
enum { PLANES_MAXIMA = 3 };      /* added to the variant */
enum { NORM_SUMS_ITS_PART = 1 }; /* a setting */

/* The first fault since the library last cleared it. */
typedef struct FaultWord {
    int32_t kind, operation;
    int64_t value, size;
    int32_t arrivals[LONG_TABLE_ROWS]; /* beside it, counters that each kernel leaves at 0 */
} FaultWord;

#endif
