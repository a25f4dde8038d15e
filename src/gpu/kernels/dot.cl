/* out = a times b, plus addend, for one small float32 product. DOT_LANES items share each element's
 * sum, so that even a product with few elements keeps many items busy. They are neighbours if the
 * terms are. */

STAGE(dot)(Memory outs, Memory as, Memory bs, Memory addends, LAST_PARAMETERS)
{
    enum { OUT, A, B, ADDEND };
    BOARD(float, board);
    int item = item_in_group(), lanes = (int)SETTING(DOT_LANES), span = GROUP_SIZE / lanes;
    int lane = SETTING(DOT_LANES_ARE_ADJACENT) ? item % lanes : item / span;
    int slot = SETTING(DOT_LANES_ARE_ADJACENT) ? item / lanes : item % span;
    Count first = (Count)group_number() * span, depth = (Count)SETTING(MATMUL_DEPTH);
    Count row = lesser(first + slot, LENGTH - 1), column = peel(&row, SIZE(2));
    GLOBAL float *a = FLOATS(as, A) + row * STRIDE(A, 1);
    GLOBAL float *b = FLOATS(bs, B) + column * STRIDE(B, 2);

    float sum = 0.0F;
    for (Count done = 0; done < depth; done += DOT_BATCH * lanes) {
        float left[DOT_BATCH], right[DOT_BATCH];
        for (int i = 0; i < DOT_BATCH; i++) { /* without a branch, so that all the loads overlap */
            Count k = lesser(done + i * lanes + lane, depth - 1);
            left[i] = a[k * STRIDE(A, 2)];
            right[i] = b[k * STRIDE(B, 1)];
        }
        for (int i = 0; i < DOT_BATCH; i++)
            sum = done + i * lanes + lane < depth ? fma(left[i], right[i], sum) : sum;
    }

    row = lesser(first + item, LENGTH - 1);
    column = peel(&row, SIZE(2));
    Count addend_at = row * STRIDE(ADDEND, 1) + column * STRIDE(ADDEND, 2);
    bool writes = item < span && first + item < LENGTH;
    float extra = writes && HAS(ADDEND) ? FLOATS(addends, ADDEND)[addend_at] : 0.0F;
    board[lane * span + slot] = sum;
    synchronize_group();
    if (!writes)
        return;
    float total = board[item];
    for (int other = 1; other < lanes; other++)
        total += board[other * span + item];
    FLOATS(outs, OUT)[row * STRIDE(OUT, 1) + column * STRIDE(OUT, 2)] = total + extra;
}
