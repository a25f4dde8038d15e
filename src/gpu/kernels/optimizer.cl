/* KERNEL_OPTIMIZER. UPDATE_STAGE says whether this run counts the step, updates one element for
 * each item, or is one group that does everything. */

enum { PARAMETER, GRAD, LR, MOMENTUM, STATE };

#define STATE_AT(memory, slot) \
    (HAS(STATE + slot) ? FLOATS(memory, STATE + slot) : (GLOBAL float *)0)

KERNEL run(Memory parameters, Memory grads, Memory lrs, Memory momenta, Memory first, Memory second,
           Memory third, Memory fourth, LAST_FUSED_PARAMETERS)
{
    bool is_sgd = VARIANT == UPDATE_SGD, is_adam = VARIANT == UPDATE_ADAM;
    int stage = (int)SETTING(UPDATE_STAGE);
    float step = is_sgd ? 0.0F : *FLOATS(first, STATE) + (stage == STAGE_UPDATE ? 0.0F : 1.0F);
    synchronize_memory();
    if (fault->kind != 0)
        return;
    if (stage != STAGE_UPDATE && item_in_group() == 0)
        *FLOATS(first, STATE) = step;

    GLOBAL float *buffer = is_sgd ? STATE_AT(first, 0) : is_adam ? 0 : STATE_AT(third, 2);
    GLOBAL float *mean = is_adam ? STATE_AT(second, 1) : STATE_AT(fourth, 3);
    GLOBAL float *square = is_adam ? STATE_AT(third, 2) : STATE_AT(second, 1);
    GLOBAL float *largest = is_adam ? STATE_AT(fourth, 3) : 0;
    float lr = OPERAND(lrs, LR, OFFSET(LR)),
          momentum = OPERAND(momenta, MOMENTUM, OFFSET(MOMENTUM));
    float rate = is_adam ? lr / -expm1(step * log(momentum)) : lr;
    float root_scale = is_adam ? 1.0F / sqrt(-expm1(step * REAL(UPDATE_LOG_SMOOTHING))) : 1.0F;
    float mean_weight = is_adam ? 1.0F - momentum : REAL(UPDATE_SQUARE_WEIGHT);

    Count end = stage == STAGE_COUNT_STEP ? 0 : SIZE(0);
    for (Count i = item_number(); i < end; i += stage == STAGE_WHOLE ? GROUP_SIZE : end) {
        float p = FLOATS(parameters, PARAMETER)[i], g = REAL(UPDATE_SIGN) * FLOATS(grads, GRAD)[i];
        if (REAL(UPDATE_COUPLED_DECAY) != 0.0F)
            g += REAL(UPDATE_COUPLED_DECAY) * p;
        if (square) {
            float v = REAL(UPDATE_SMOOTHING) * square[i] + REAL(UPDATE_SQUARE_WEIGHT) * g * g;
            float m = mean ? mean[i] + mean_weight * (g - mean[i]) : 0.0F;
            square[i] = v;
            if (mean)
                mean[i] = m;
            if (largest)
                largest[i] = v = largest[i] > v || largest[i] != largest[i] ? largest[i] : v;
            g = (is_adam ? m : g) / (sqrt(is_adam ? v : v - m * m) * root_scale + REAL(UPDATE_EPS));
        }
        if (buffer) {
            float b = momentum * buffer[i] + (1.0F - REAL(UPDATE_DAMPENING)) * g;
            buffer[i] = b;
            g = SETTING(UPDATE_IS_NESTEROV) ? g + momentum * b : b;
        }
        FLOATS(parameters, PARAMETER)
        [i] = (1.0F - lr * REAL(UPDATE_DECOUPLED_DECAY)) * p - rate * g;
    }
}
