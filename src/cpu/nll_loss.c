/* KERNEL_NLL_LOSS. Only one value of each row takes part, which is too little to share out. */
#include "cpu/kernels.h"
#include "tensor/fused_rows.h"

enum { LEFT_OUT = -1 };

/* A row's class, or LEFT_OUT if its label is ignored or has failed the call. */
static inline int64_t class_of(const Launch *launch, void *const *data, int64_t row)
{
    int64_t label = ((const int64_t *)data[ENTROPY_LABELS])[row],
            classes = launch->ints[ROWS_LENGTH];
    if (label == launch->ints[ROWS_IGNORED_LABEL])
        return LEFT_OUT;
    if (label >= 0 && label < classes)
        return label;
    if (!failed())
        fault_raise((Fault){FAULT_LABEL, label, classes});
    return LEFT_OUT;
}

static void forward(const Launch *launch, void *const *data)
{
    const int64_t *strides = launch->operands[ENTROPY_LOGITS].strides,
                  mode = launch->ints[ROWS_MODE];
    const float *scores = data[ENTROPY_LOGITS], *weights = data[ENTROPY_WEIGHT];
    float *out = data[ENTROPY_OUT];
    double total = 0, total_weight = 0;
    for (int64_t row = 0; row < launch->ints[ROWS_OUTER]; row++) {
        int64_t class = class_of(launch, data, row);
        float loss = 0;
        if (class != LEFT_OUT) {
            float weight = weights ? weights[class] : 1;
            loss = -scores[row * strides[0] + class * strides[1]] * weight;
            total += loss;
            total_weight += weight;
        }
        if (mode == ENTROPY_EACH)
            out[row] = loss;
    }
    double divisor = mode == ENTROPY_MEAN ? total_weight : 1;
    *(float *)data[ENTROPY_STATISTICS] = (float)divisor;
    if (mode != ENTROPY_EACH)
        *out = (float)(total / divisor);
}

static void backward(const Launch *launch, void *const *data)
{
    const float *grad = data[ENTROPY_GRAD], *weights = data[ENTROPY_WEIGHT];
    float *out = data[ENTROPY_OUT], divisor = *(const float *)data[ENTROPY_STATISTICS];
    for (int64_t row = 0; row < launch->ints[ROWS_OUTER]; row++) {
        int64_t class = class_of(launch, data, row);
        float share = grad[launch->ints[ROWS_MODE] == ENTROPY_EACH ? row : 0] / divisor;
        if (class != LEFT_OUT)
            out[row * launch->ints[ROWS_LENGTH] + class] = -share * (weights ? weights[class] : 1);
    }
}

void cpu_nll_loss(const Launch *launch, void *const *data)
{
    (launch->variant == ROWS_FORWARD ? forward : backward)(launch, data);
}
