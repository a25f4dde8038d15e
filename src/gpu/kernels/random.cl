/* Draws from the Philox4x32-10 stream that tensor/kernels.h lays out, one element to an item. */

typedef struct Words {
    uint32_t w, x, y, z;
} Words;

FUNCTION Words philox(uint64_t seed, uint64_t counter)
{
    const uint32_t first_factor = 0xD2511F53, second_factor = 0xCD9E8D57;
    uint32_t low_key = (uint32_t)seed, high_key = (uint32_t)(seed >> 32);
    Words now = {(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0};
    for (int turn = 0; turn < 10; turn++, low_key += 0x9E3779B9, high_key += 0xBB67AE85) {
        Words next = {multiply_high(second_factor, now.y) ^ now.x ^ low_key, second_factor * now.y,
                      multiply_high(first_factor, now.w) ^ now.z ^ high_key, first_factor * now.w};
        now = next;
    }
    return now;
}

FUNCTION uint64_t join(uint32_t low, uint32_t high)
{
    return (uint64_t)high << 32 | low;
}

STAGE(random)(Memory out, Memory seed, Memory position, Memory first, Memory second, LAST_PARAMETERS)
{
    enum { OUT, SEED, POSITION, A, B };
    Count span = lesser(GROUP_SPAN, GROUP_SIZE), i = (Count)group_number() * span + item_in_group();
    if (i >= ROWS || item_in_group() >= span)
        return;
    Place at = START_OF_ROW(i);
    value a = OPERAND(first, A, at.in[A]), b = OPERAND(second, B, at.in[B]);
    uint64_t counter = ARITHMETIC == WK_FLOAT32 ? i / 64 * 16 + i % 16 : i;
    Words words = philox(INDEX(seed, SEED, at.in[SEED]),
                         INDEX(position, POSITION, at.in[POSITION]) + counter);
#if ARITHMETIC == WK_INT64
    value result = (value)(a + join(words.w, words.x) % ((uint64_t)b - (uint64_t)a));
#else
#if ARITHMETIC == WK_FLOAT32
    bool is_second_pair = i / 32 % 2, is_second = i / 16 % 2;
    value u = K((is_second_pair ? words.y : words.w) >> 8) * K(0x1p-24F);
    value v = K((is_second_pair ? words.z : words.x) >> 8) * K(0x1p-24F);
#else
    bool is_second = false;
    value u = K(join(words.w, words.x) >> 11) * K(0x1p-53);
    value v = K(join(words.y, words.z) >> 11) * K(0x1p-53);
#endif
    value uniform = is_second ? v : u, result;
    if (VARIANT == DRAW_UNIFORM) {
        result = a + uniform * (b - a);
        result = rounded_to(DTYPE(OUT), result) == rounded_to(DTYPE(OUT), b) ? a : result;
    } else if (VARIANT == DRAW_NORMAL) {
        value turn = is_second ? sinpi(K(2) * v) : cospi(K(2) * v);
        result = a + b * (sqrt(K(-2) * log(K(1) - u)) * turn);
    } else {
        result = uniform < a ? b : K(0);
    }
#endif
    store(out, DTYPE(OUT), at.in[OUT], result);
}
