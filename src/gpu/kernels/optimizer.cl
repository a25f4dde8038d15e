/* KERNEL_OPTIMIZER for a table of parameters, each of which has groups of its own. */

enum { PARAMETER, GRAD, STATE };

/* The floats of this group's entry in a column, or null. */
#define RUN(column, slot)           \
    (entry.offsets[slot] < 0 ? NONE \
                             : (GLOBAL float *)ENTRY_OF(column, row) + entry.offsets[slot])
#define NONE ((GLOBAL float *)0)

FUNCTION float element_or_zero(GLOBAL float *run, Count at)
{
    return run ? run[at] : 0.0F;
}

/* All of an entry's groups read its step, so the last to have done so writes the new one. */
FUNCTION void count_step(GLOBAL float *steps, float step, GLOBAL int32_t *arrivals, Count groups)
{
    if (groups > 1 && increment(arrivals) != groups - 1)
        return;
    write_word(arrivals, 0);
    write_word((GLOBAL int32_t *)steps, (int32_t)float_to_bits(step));
}

KERNEL run(COLUMN(parameters), COLUMN(grads), COLUMN(first), COLUMN(second), COLUMN(third),
           COLUMN(fourth), Memory lrs, Memory momenta, GLOBAL FaultWord *fault,
           BY_VALUE UpdateArguments arguments)
{
    LOCAL float shared_step;
    FIND_ROW(row);
    UpdateEntry entry = arguments.entries[row];
    bool is_sgd = VARIANT == UPDATE_SGD, is_adam = VARIANT == UPDATE_ADAM;
    GLOBAL float *parameter = RUN(parameters, PARAMETER), *grad = RUN(grads, GRAD);
    GLOBAL float *state[] = {RUN(first, STATE), RUN(second, STATE + 1), RUN(third, STATE + 2),
                             RUN(fourth, STATE + 3)};
    GLOBAL float *steps = is_sgd ? NONE : state[0];
    GLOBAL float *buffer = is_sgd ? state[0] : is_adam ? NONE : state[2];
    GLOBAL float *mean = is_adam ? state[1] : state[3], *square = is_adam ? state[2] : state[1];
    GLOBAL float *largest = is_adam ? state[3] : NONE;

    /* Everything is read before anything is needed, so that all the loads overlap. */
    Count start = (group_number() - entry.first_group) * TABLE_SPAN + item_in_group();
    struct {
        float parameter, grad, buffer, mean, square, largest;
    } old[SPECIAL_BATCH];
    for (int turn = 0; turn < SPECIAL_BATCH; turn++) {
        Count i = start + turn * GROUP_SIZE;
        bool exists = i < entry.count;
        old[turn].parameter = element_or_zero(exists ? parameter : NONE, i);
        old[turn].grad = element_or_zero(exists ? grad : NONE, i);
        old[turn].buffer = element_or_zero(exists ? buffer : NONE, i);
        old[turn].mean = element_or_zero(exists ? mean : NONE, i);
        old[turn].square = element_or_zero(exists ? square : NONE, i);
        old[turn].largest = element_or_zero(exists ? largest : NONE, i);
    }
    bool has_fault = fault->kind != 0, counts = steps && item_in_group() == 0;
    float lr = OPERAND(lrs, 0, OFFSET(0)), momentum = OPERAND(momenta, 1, OFFSET(1));
    if (item_in_group() == 0)
        shared_step = steps ? float_from_bits(read_word((GLOBAL int32_t *)steps)) + 1.0F : 0.0F;
    synchronize_group();
    if (has_fault)
        return;

    float step = shared_step, rate = is_adam ? lr / -expm1(step * log(momentum)) : lr;
    float root_scale = is_adam ? 1.0F / sqrt(-expm1(step * REAL(UPDATE_LOG_SMOOTHING))) : 1.0F;
    float mean_weight = is_adam ? 1.0F - momentum : REAL(UPDATE_SQUARE_WEIGHT);
    for (int turn = 0; turn < SPECIAL_BATCH; turn++) {
        Count i = start + turn * GROUP_SIZE;
        if (i >= entry.count)
            break;
        float p = old[turn].parameter, g = REAL(UPDATE_SIGN) * old[turn].grad;
        if (REAL(UPDATE_COUPLED_DECAY) != 0.0F)
            g += REAL(UPDATE_COUPLED_DECAY) * p;
        if (square) {
            float m = old[turn].mean, top = old[turn].largest;
            float v =
                REAL(UPDATE_SMOOTHING) * old[turn].square + REAL(UPDATE_SQUARE_WEIGHT) * g * g;
            square[i] = v;
            if (mean)
                mean[i] = m = m + mean_weight * (g - m);
            if (largest)
                largest[i] = v = top > v || top != top ? top : v;
            g = (is_adam ? m : g) / (sqrt(is_adam ? v : v - m * m) * root_scale + REAL(UPDATE_EPS));
        }
        if (buffer) {
            float b = momentum * old[turn].buffer + (1.0F - REAL(UPDATE_DAMPENING)) * g;
            buffer[i] = b;
            g = arguments.is_nesterov ? g + momentum * b : b;
        }
        parameter[i] = (1.0F - lr * REAL(UPDATE_DECOUPLED_DECAY)) * p - rate * g;
    }
    if (counts)
        count_step(steps, step, &fault->arrivals[row],
                   (entry.count + TABLE_SPAN - 1) / TABLE_SPAN);
}
