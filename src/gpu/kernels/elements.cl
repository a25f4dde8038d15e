/* What every kernel does: find an element, load it as a `value`, store it, or report a fault. */

#if ARITHMETIC == WK_FLOAT32
typedef float value;
#define value_from_bits(bits) float_from_bits((uint32_t)(bits))
#elif ARITHMETIC == WK_FLOAT64
typedef double value;
#define value_from_bits double_from_bits
#else
typedef int64_t value;
#define value_from_bits
#endif

#define K(constant) ((value)(constant))

typedef GLOBAL uint8_t *Memory;
#define ELEMENT(type, memory, at) (((GLOBAL type *)(memory))[at])

/* A kernel's parameters are one Memory for each of its views, and then these. */
#define LAST_PARAMETERS GLOBAL FaultWord *fault, BY_VALUE Arguments arguments
#if !IS_TAILORED
#define LAST_FUSED_PARAMETERS GLOBAL FaultWord *fault, BY_VALUE FusedArguments arguments
#define TAILOR(arguments)
#else
#define LAST_FUSED_PARAMETERS GLOBAL FaultWord *fault, FusedArguments arguments
#define TAILOR(arguments) tailor(&arguments)

/* A kernel that may be tailored begins with this, which the compiler turns into constants. */
FUNCTION void tailor(FusedArguments *arguments)
{
    arguments->variant = FIXED_VARIANT;
#pragma unroll
    for (int view = 0; view < FUSED_VIEW_COUNT; view++)
        arguments->views[view].dtype = FIXED_DTYPE(view);
#pragma unroll
    for (int i = 0; i < SETTING_COUNT; i++) {
        if (FIXED_SIZE(i) != NOT_FIXED)
            arguments->shape[i] = FIXED_SIZE(i);
        if (FIXED_SETTING(i) != NOT_FIXED)
            arguments->settings[i] = FIXED_SETTING(i);
    }
}
#endif

/* A kernel that can also be a stage of a bundle is written with these, which bundle.cl changes. A
 * board has a place for each item. GROUP_SPAN is how many elements a group takes, if each takes its own. */
#define STAGE(name) KERNEL run
#define BOARD(Type, name) LOCAL Type name[GROUP_SIZE]
#define GROUP_SPAN (GROUP_SIZE * BATCH)
#define OPERATION arguments.operation

/* Declares the number of the row of a table to which this group belongs. */
#define FIND_ROW(row)                                                            \
    int row = 0;                                                                 \
    for (int step = 1 << (TABLE_SEARCH_STEPS - 1); step > 0; step /= 2)          \
    row += row + step < arguments.entry_count &&                                 \
                   arguments.entries[row + step].first_group <= group_number()   \
               ? step                                                            \
               : 0

/* A special program has these as constants. */
#if IS_SPECIAL
#define BATCH SPECIAL_BATCH
#else
#define BATCH 1
#define VARIANT arguments.variant
#define OUTER_DIMS arguments.outer_dims
#define NDIM arguments.ndim
#define DTYPE(view) ((int)arguments.views[view].dtype)
#endif

/* Counts and offsets, which are never negative where they are divided. */
#if IS_NARROW
typedef int32_t Count;
#define divide(a, b) ((Count)((uint32_t)(a) / (uint32_t)(b)))
#else
typedef int64_t Count;
#define divide(a, b) ((Count)((uint64_t)(a) / (uint64_t)(b)))
#endif

#define ROWS ((Count)arguments.rows)
#define LENGTH ((Count)arguments.length)
#define SIZE(dim) ((Count)arguments.shape[dim])
#define STRIDE(view, dim) ((Count)arguments.views[view].strides[dim])
#define SETTING(name) arguments.settings[name]
#define HAS(view) (DTYPE(view) != VIEW_ABSENT)

/* For fused kernels: where a view begins, its first element if it is float32, and a real setting. */
#define OFFSET(view) ((Count)arguments.views[view].offset)
#define FLOATS(memory, view) ((GLOBAL float *)(memory) + OFFSET(view))
#define REAL(name) arguments.reals[name]

#define item_number() ((Count)group_number() * GROUP_SIZE + item_in_group())

FUNCTION Count lesser(Count a, Count b)
{
    return a < b ? a : b;
}

/* Takes the last coordinate off a row-major index. */
FUNCTION Count peel(Count *index, Count size)
{
    Count rest = divide(*index, size), coordinate = *index - rest * size;
    *index = rest;
    return coordinate;
}

/* The same position in every view. */
typedef struct Place {
    Count in[VIEW_COUNT];
} Place;

/* Moves on to the element `index` of the dimensions from `first` to `end`, in row-major order. */
FUNCTION Place advance(const Arguments *arguments, Place at, Count index, int first, int end)
{
    for (int dim = end - 1; dim >= first; dim--) {
        Count coordinate = dim > first ? peel(&index, (Count)arguments->shape[dim]) : index;
        for (int view = 0; view < VIEW_COUNT; view++)
            at.in[view] += coordinate * (Count)arguments->views[view].strides[dim];
    }
    return at;
}

FUNCTION Place origin(const Arguments *arguments)
{
    Place at;
    for (int view = 0; view < VIEW_COUNT; view++)
        at.in[view] = (Count)arguments->views[view].offset;
    return at;
}

#define START_OF_ROW(row) advance(&arguments, origin(&arguments), row, 0, OUTER_DIMS)
#define ALONG_ROW(start, index) advance(&arguments, start, index, OUTER_DIMS, NDIM)

/* Conversions are those of tensor/dtype.h. */

#define TO_INTEGER(real) \
    ((real) >= -0x1p63F && (real) < 0x1p63F ? (int64_t)(real) : (int64_t)((uint64_t)1 << 63))

#if ARITHMETIC == WK_INT64
#define value_from_real TO_INTEGER
#define value_to_integer(number) (number)
#define value_to_int32(number) (number)
#else
#define value_from_real K
#define value_to_integer TO_INTEGER
#define value_to_int32(real) ((real) >= -0x1p31F && (real) < 0x1p31F ? (int32_t)(real) : 1U << 31)
#endif

FUNCTION float float_from_bfloat16(uint16_t bits)
{
    return float_from_bits((uint32_t)bits << 16);
}

FUNCTION uint16_t float_to_bfloat16(float wide)
{
    uint32_t bits = float_to_bits(wide);
    return (uint16_t)(wide != wide ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

/* As float_rounded_to_odd of tensor/half.h. */
FUNCTION float float_for_half(value number)
{
    float nearest = (float)number;
#if ARITHMETIC == WK_FLOAT64
    uint32_t is_inexact = nearest < number || nearest > number;
    uint32_t is_beyond = fabs((double)nearest) > fabs(number);
    nearest = float_from_bits((float_to_bits(nearest) - is_beyond) | is_inexact);
#endif
    return nearest;
}

FUNCTION value load(Memory memory, int dtype, Count at)
{
    switch (dtype) {
    case WK_BOOL:
        return K(memory[at] != 0);
    case WK_UINT8:
        return K(memory[at]);
    case WK_INT8:
        return K(ELEMENT(int8_t, memory, at));
    case WK_INT16:
        return K(ELEMENT(int16_t, memory, at));
    case WK_INT32:
        return K(ELEMENT(int32_t, memory, at));
    case WK_INT64:
        return K(ELEMENT(int64_t, memory, at));
    case WK_FLOAT16:
        return value_from_real(float_from_float16(ELEMENT(uint16_t, memory, at)));
    case WK_BFLOAT16:
        return value_from_real(float_from_bfloat16(ELEMENT(uint16_t, memory, at)));
    case WK_FLOAT32:
        return value_from_real(ELEMENT(float, memory, at));
#if HAS_FLOAT64
    case WK_FLOAT64:
        return value_from_real(ELEMENT(double, memory, at));
#endif
    default:
        return K(0);
    }
}

FUNCTION void store(Memory memory, int dtype, Count at, value number)
{
    switch (dtype) {
    case WK_BOOL:
        memory[at] = number != K(0);
        break;
    case WK_UINT8:
    case WK_INT8:
        memory[at] = (uint8_t)value_to_integer(number);
        break;
    case WK_INT16:
        ELEMENT(uint16_t, memory, at) = (uint16_t)value_to_integer(number);
        break;
    case WK_INT32:
        ELEMENT(uint32_t, memory, at) = (uint32_t)value_to_int32(number);
        break;
    case WK_INT64:
        ELEMENT(int64_t, memory, at) = value_to_integer(number);
        break;
    case WK_FLOAT16:
        ELEMENT(uint16_t, memory, at) = float_to_float16(float_for_half(number));
        break;
    case WK_BFLOAT16:
        ELEMENT(uint16_t, memory, at) = float_to_bfloat16(float_for_half(number));
        break;
    case WK_FLOAT32:
        ELEMENT(float, memory, at) = (float)number;
        break;
#if HAS_FLOAT64
    case WK_FLOAT64:
        ELEMENT(double, memory, at) = (double)number;
        break;
#endif
    }
}

/* An element of a view that may be an immediate, or absent and so 0. The second is for int64. */
#define OPERAND(memory, view, at)                                                  \
    (DTYPE(view) == VIEW_IMMEDIATE ? value_from_bits(arguments.views[view].offset) \
                                   : load(memory, DTYPE(view), at))
#define INDEX(memory, view, at) \
    (DTYPE(view) > VIEW_ABSENT ? ELEMENT(int64_t, memory, at) : arguments.views[view].offset)

/* What `number` becomes in a narrower floating-point dtype. */
FUNCTION value rounded_to(int dtype, value number)
{
    if (dtype == WK_FLOAT16)
        return K(float_from_float16(float_to_float16(float_for_half(number))));
    if (dtype == WK_BFLOAT16)
        return K(float_from_bfloat16(float_to_bfloat16(float_for_half(number))));
    return number;
}

/* Kahan's summation: `excess` is how much too large rounding has made the total so far. */
FUNCTION value add_exactly(value total, value term, value *excess)
{
    value corrected = term - *excess, sum = total + corrected;
    value error = (sum - total) - corrected;
    *excess = error - error == K(0) ? error : K(0); /* infinities have none */
    return sum;
}

/* The sum of every item's term, in a fixed order. `shared` has room for one of each. */
FUNCTION value sum_over_group(IN_LOCAL value *shared, value term)
{
    int item = item_in_group();
#ifdef WARP_SIZE
    for (int bits = WARP_SIZE / 2; bits > 0; bits /= 2)
        term += from_partner(term, bits);
    if (item % WARP_SIZE == 0)
        shared[item / WARP_SIZE] = term;
    synchronize_group();
    value total = shared[0];
    for (int warp = 1; warp < GROUP_SIZE / WARP_SIZE; warp++)
        total += shared[warp];
#else
    shared[item] = term;
    synchronize_group();
    for (int distance = GROUP_SIZE / 2; distance > 0; distance /= 2) {
        if (item < distance)
            shared[item] += shared[item + distance];
        synchronize_group();
    }
    value total = shared[0];
#endif
    synchronize_group();
    return total;
}

FUNCTION void report(GLOBAL FaultWord *fault, int kind, int operation, int64_t index, int64_t size)
{
    if (compare_and_swap(&fault->kind, 0, kind) != 0)
        return;
    fault->operation = operation;
    fault->value = index;
    fault->size = size;
}
