/* KERNEL_ATTENTION on tensor cores, for CUDA alone. A warp owns ATTENTION_WARP_ROWS of one head's
 * queries, and meets the keys a chunk at a time, straight from the cache, so warps never wait for
 * one another. Backward has more warps, which own keys and meet the queries.
 *
 * A product does not care in which order its terms or columns come. They are dealt out so that a
 * lane loads four neighbours at once, and so that scores are already placed as the next factor. */

enum { DEPTH = FIXED_SIZE(FEATURES), VALUE_DEPTH = FIXED_SIZE(VALUE_FEATURES) };
enum { TILE_ROWS = 8, TILES = 4, CHUNK = TILES * TILE_ROWS, SLAB = 32 };

#define SLABS(features) (((features) + SLAB - 1) / SLAB)
#define MY_ROW (my_lane() / 4)
#define MY_PLACE (my_lane() % 4)

/* Its bound is constant from the start, so that what it indexes can stay in registers. */
#define EACH_FEATURE(i, at_once, rows)                                          \
    EACH (i, ((DEPTH > VALUE_DEPTH ? DEPTH : VALUE_DEPTH) - 1) / (at_once) + 1) \
        if (i * (at_once) < rows.features)

/* Of the warp's own rows with those of a chunk. The lane has at[tile][i] for these two: */
typedef struct Scores {
    float at[TILES][4];
} Scores;

#define OWN_ROW(i) (MY_ROW + (i) / 2 * TILE_ROWS)
#define MET_ROW(tile, i) ((tile)*TILE_ROWS + 2 * MY_PLACE + (i) % 2)

/* SLAB features of the warp's own rows. The lane has at[j][i] for OWN_ROW(i) and this feature: */
typedef Scores Slab;

#define FEATURE(j, i) (8 * MY_PLACE + (i) % 2 * 4 + (j))

/* Rows past the end repeat the last, and features past the end are 0. */
FUNCTION Quad load_quad(Rows rows, int row, int feature)
{
    const float *at = rows.at + lesser(row, rows.count - 1) * rows.stride + feature;
    Quad quad = {};
    if (FIXED_SETTING(ATTENTION_IS_ALIGNED))
        return rows.features % SLAB == 0 || feature < rows.features ? *(const Quad *)at : quad;
    EACH (i, 4)
        quad.at[i] = feature + i < rows.features ? at[i] : 0.0F;
    return quad;
}

FUNCTION void store_slabs(Rows rows, const Slab *slabs, const float *factors)
{
    EACH_FEATURE (slab, SLAB, rows) {
        EACH (i, 4) {
            int feature = slab * SLAB + FEATURE(0, i);
            float *at = rows.at + OWN_ROW(i) * rows.stride + feature;
            Quad quad;
            EACH (j, 4) {
                quad.at[j] = slabs[slab].at[j][i] * factors[i / 2];
                if (!FIXED_SETTING(ATTENTION_IS_ALIGNED) && OWN_ROW(i) < rows.count &&
                    feature + j < rows.features)
                    at[j] = quad.at[j];
            }
            if (FIXED_SETTING(ATTENTION_IS_ALIGNED) && OWN_ROW(i) < rows.count &&
                feature < rows.features)
                *(Quad *)at = quad;
        }
    }
}

/* A lane's part of a factor, as two TF32 numbers whose sum has the precision of float32. */
typedef struct Factor {
    uint32_t high[4], low[4];
} Factor;

FUNCTION Factor factor_of(float a, float b, float c = 0.0F, float d = 0.0F)
{
    enum { DROPPED = 1 << 13 };
    const float parts[] = {a, b, c, d};
    Factor factor;
    EACH (i, 4) {
        /* The quick rounding may lose a NaN, but the low part then has it. */
        factor.high[i] = FIXED_SETTING(ATTENTION_WAS_HALF)
                             ? float_to_tf32(parts[i])
                             : float_to_bits(parts[i]) + DROPPED / 2 & -DROPPED;
        factor.low[i] = float_to_bits(parts[i] - float_from_bits(factor.high[i]));
    }
    return factor;
}

/* Each of four sums takes the product of `a` and one of `b`. */
FUNCTION void multiply(Scores *sums, Factor a, const Factor *b)
{
    EACH (i, FIXED_SETTING(ATTENTION_WAS_HALF) ? 0 : 8)
        multiply_tf32(sums->at[i % 4], i < 4 ? a.low : a.high, i < 4 ? b[i].high : b[i - 4].low);
    EACH (i, 4)
        multiply_tf32(sums->at[i], a.high, b[i].high);
}

FUNCTION Scores find_dots(Rows own, Rows met)
{
    Scores dots = {};
    EACH_FEATURE (step, 16, own) {
        int feature = 16 * step + 4 * MY_PLACE;
        Quad top = load_quad(own, MY_ROW, feature), bottom = load_quad(own, OWN_ROW(2), feature);
        Quad rows[TILES];
        EACH (tile, TILES)
            rows[tile] = load_quad(met, tile * TILE_ROWS + MY_ROW, feature);
        EACH (half, 2) {
            int i = 2 * half, j = i + 1;
            Factor b[TILES];
            EACH (tile, TILES)
                b[tile] = factor_of(rows[tile].at[i], rows[tile].at[j]);
            multiply(&dots, factor_of(top.at[i], bottom.at[i], top.at[j], bottom.at[j]), b);
        }
    }
    return dots;
}

/* own = kept * own + weights times met. Tensor cores round toward zero, so they add one chunk. */
FUNCTION void accumulate(Slab *own, const float *kept, const Scores *weights, Rows met)
{
    EACH_FEATURE (slab, SLAB, met) {
        Slab sums = {};
        EACH (tile, TILES) {
            const float *a = weights->at[tile];
            Quad first = load_quad(met, MET_ROW(tile, 0), slab * SLAB + 4 * MY_ROW);
            Quad second = load_quad(met, MET_ROW(tile, 1), slab * SLAB + 4 * MY_ROW);
            Factor b[4];
            EACH (j, 4)
                b[j] = factor_of(first.at[j], second.at[j]);
            multiply(&sums, factor_of(a[0], a[2], a[1], a[3]), b);
        }
        EACH (j, 4) {
            EACH (i, 4)
                own[slab].at[j][i] = fma(kept[i / 2], own[slab].at[j][i], sums.at[j][i]);
        }
    }
}

/* Over the four lanes that share a row. */
FUNCTION float row_fold(float mine, bool takes_largest)
{
    return team_fold(0, 4, mine, takes_largest);
}

/* A query's weighted mean of the gradients of its weights. */
FUNCTION float expected_grad(Rows grad, Rows out, int row)
{
    float sum = 0.0F;
    EACH_FEATURE (step, 16, grad) {
        Quad a = load_quad(grad, row, 16 * step + 4 * MY_PLACE);
        Quad b = load_quad(out, row, 16 * step + 4 * MY_PLACE);
        EACH (i, 4)
            sum = fma(a.at[i], b.at[i], sum);
    }
    return row_fold(sum, false);
}

typedef struct Operands {
    Head head;
    Memory results, queries, keys, values, outs, out_grads, key_grads, value_grads;
    float *peaks, *inverses;
} Operands;

#define OF_QUERIES(memory, view, first, features) \
    rows_of(all.head, all.memory, view, first, QUERIES, features)
#define OF_KEYS(memory, view, first, features) \
    rows_of(all.head, all.memory, view, first, KEYS, features)

/* `end` is how many keys the warp's queries see. */
FUNCTION void attend(Operands all, Count own, Count end)
{
    Rows query = OF_QUERIES(queries, QUERY, own, FEATURES);
    Slab sums[SLABS(VALUE_DEPTH)] = {};
    float peaks[] = {LOWEST_FLOAT, LOWEST_FLOAT}, totals[2] = {};
    for (Count met = 0; met < end; met += CHUNK) {
        Scores scores = find_dots(query, OF_KEYS(keys, KEY, met, FEATURES));
        float kept[] = {peaks[0], peaks[1]};
        EACH (tile, TILES) {
            EACH (i, 4) {
                float *score = &scores.at[tile][i];
                *score = score_of(all.head, *score, own + OWN_ROW(i), met + MET_ROW(tile, i));
                peaks[i / 2] = fmax(peaks[i / 2], *score);
            }
        }
        EACH (half, 2) {
            peaks[half] = row_fold(peaks[half], true);
            kept[half] = __expf(kept[half] - peaks[half]);
            totals[half] *= kept[half];
        }
        EACH (tile, TILES) {
            EACH (i, 4)
                totals[i / 2] += scores.at[tile][i] = __expf(scores.at[tile][i] - peaks[i / 2]);
        }
        accumulate(sums, kept, &scores, OF_KEYS(values, VALUE, met, VALUE_FEATURES));
    }
    float inverses[2];
    EACH (half, 2) {
        float total = row_fold(totals[half], false);
        inverses[half] = 1.0F / (total == 0.0F ? 1.0F : total);
        if (MY_PLACE == 0 && OWN_ROW(2 * half) < query.count) {
            all.peaks[own + OWN_ROW(2 * half)] = peaks[half];
            all.inverses[own + OWN_ROW(2 * half)] = inverses[half];
        }
    }
    store_slabs(OF_QUERIES(results, RESULT, own, VALUE_FEATURES), sums, inverses);
}

/* Meets the rows from `met` to `end`, which are queries if the warp owns keys. */
FUNCTION void differentiate(Operands all, bool owns_keys, Count own, Count met, Count end)
{
    const float ones[] = {1.0F, 1.0F}, scale = all.head.arguments->reals[0];
    Slab by_grads[SLABS(DEPTH)] = {}, by_weights[SLABS(VALUE_DEPTH)] = {};
    float expected[TILES];
    for (bool is_first = true; met < end; met += CHUNK, is_first = false) {
        Count first_query = owns_keys ? met : own, first_key = owns_keys ? own : met;
        Rows query = OF_QUERIES(queries, QUERY, first_query, FEATURES);
        Rows out = OF_QUERIES(outs, OUT, first_query, VALUE_FEATURES);
        Rows grad = OF_QUERIES(out_grads, OUT_GRAD, first_query, VALUE_FEATURES);
        Rows key = OF_KEYS(keys, KEY, first_key, FEATURES);
        Rows value_rows = OF_KEYS(values, VALUE, first_key, VALUE_FEATURES);
        EACH (tile, TILES) {
            if (owns_keys || (is_first && tile < 2))
                expected[tile] = expected_grad(grad, out, tile * TILE_ROWS + MY_ROW);
        }
        Scores weights = owns_keys ? find_dots(key, query) : find_dots(query, key);
        Scores grads = owns_keys ? find_dots(value_rows, grad) : find_dots(grad, value_rows);
        EACH (tile, TILES) {
            EACH (i, 4) {
                int down = owns_keys ? MET_ROW(tile, i) : OWN_ROW(i);
                int across = owns_keys ? OWN_ROW(i) : MET_ROW(tile, i);
                Count number = first_query + lesser(down, query.count - 1);
                float score =
                    score_of(all.head, weights.at[tile][i], first_query + down, first_key + across);
                float mean =
                    owns_keys ? from_lane(expected[tile], 4 * MET_ROW(0, i)) : expected[i / 2];
                weights.at[tile][i] = __expf(score - all.peaks[number]) * all.inverses[number];
                grads.at[tile][i] = (grads.at[tile][i] - mean) * weights.at[tile][i] * scale;
            }
        }
        if (owns_keys)
            accumulate(by_weights, ones, &weights, grad);
        accumulate(by_grads, ones, &grads, owns_keys ? query : key);
    }
    if (owns_keys)
        store_slabs(OF_KEYS(value_grads, VALUE_GRAD, own, VALUE_FEATURES), by_weights, ones);
    store_slabs(owns_keys ? OF_KEYS(key_grads, KEY_GRAD, own, FEATURES)
                          : OF_QUERIES(results, RESULT, own, FEATURES),
                by_grads, ones);
}

/* A group has a block of rows, for ATTENTION_WARPS of its warps. The blocks with most to do come
 * first, and the two warps that share a scheduler have as much between them as any other two. */
KERNEL run(Memory results, Memory queries, Memory keys, Memory values, Memory masks,
           Memory statistics, Memory outs, Memory out_grads, Memory key_grads, Memory value_grads,
           LAST_FUSED_PARAMETERS)
{
    TAILOR(arguments);
    Operands all = {{&arguments, 0, 0, masks},
                    results,
                    queries,
                    keys,
                    values,
                    outs,
                    out_grads,
                    key_grads,
                    value_grads};
    Count block = group_number(), rows = SETTING(ATTENTION_WARPS) * ATTENTION_WARP_ROWS;
    all.head.head = peel(&block, SIZE(HEADS));
    all.head.batch = peel(&block, SIZE(BATCH_SIZE));
    all.peaks = (float *)statistics + offset_of(all.head, STATISTICS, 0);
    all.inverses = all.peaks + STRIDE(STATISTICS, 2);
    bool is_causal = SETTING(ATTENTION_IS_CAUSAL), is_forward = VARIANT == ROWS_FORWARD;
    Count key_blocks = is_forward ? 0 : (SIZE(KEYS) + rows - 1) / rows;
    bool owns_keys = !is_forward && block < key_blocks;
    int warp = item_in_group() / WARP_SIZE;
    Count own = (owns_keys ? block : (SIZE(QUERIES) - 1) / rows - (block - key_blocks)) * rows +
                (warp < 4 ? warp : 11 - warp) * ATTENTION_WARP_ROWS;
    if (warp >= SETTING(ATTENTION_WARPS) || own >= (owns_keys ? SIZE(KEYS) : SIZE(QUERIES)))
        return;
    Count end = is_causal ? lesser(SIZE(KEYS), own + ATTENTION_WARP_ROWS) : SIZE(KEYS);
    if (is_forward)
        attend(all, own, end);
    else if (owns_keys)
        differentiate(all, true, own, is_causal ? own : 0, SIZE(QUERIES));
    else
        differentiate(all, false, own, 0, end);
}
