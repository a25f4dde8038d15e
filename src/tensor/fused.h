/* The contracts of the fused kernels. kernels.h has the rules that all kernels share. */
#ifndef WICK_TENSOR_FUSED_H
#define WICK_TENSOR_FUSED_H

/* KERNEL_OPTIMIZER updates p[n] from grad[n], given the single values lr and momentum, and then the
 * state that its variant lists. All but lr and momentum are float32, contiguous and apart. State in
 * brackets may be absent, which leaves out the lines that name it. `step` is one value, to which
 * the kernel first adds 1. After a fault on its device, it writes nothing.
 *
 * Every variant begins with
 *     g = sign * grad + coupled_decay * p        (the second term only if coupled_decay is not 0)
 * and may store a subnormal `buffer` or `mean` as 0. */
typedef enum Update {
    /* [buffer]. ints[0] is whether it is Nesterov's form.
     *     buffer = momentum * buffer + (1 - dampening) * g
     *     g = nesterov ? g + momentum * buffer : buffer
     *     p -= lr * g */
    UPDATE_SGD,

    /* step, mean, square, [largest].
     *     mean += (1 - momentum) * (g - mean)
     *     v = square = smoothing * square + (1 - smoothing) * g * g
     *     v = largest = max(largest, square)
     *     p = p * (1 - lr * decoupled_decay)
     *         - lr / (1 - momentum^step) * mean / (sqrt(v / (1 - smoothing^step)) + eps) */
    UPDATE_ADAM,

    /* step, square, [buffer], [mean].
     *     v = square = smoothing * square + (1 - smoothing) * g * g
     *     mean += (1 - smoothing) * (g - mean), v -= mean * mean
     *     g /= sqrt(v) + eps
     *     g = buffer = momentum * buffer + g
     *     p -= lr * g */
    UPDATE_RMSPROP
} Update;

/* Its operands. */
enum { UPDATE_PARAMETER, UPDATE_GRAD, UPDATE_LR, UPDATE_MOMENTUM, UPDATE_STATE };

/* Its `reals`. */
enum {
    UPDATE_SIGN,
    UPDATE_COUPLED_DECAY,
    UPDATE_DECOUPLED_DECAY,
    UPDATE_DAMPENING,
    UPDATE_SMOOTHING,
    UPDATE_EPS
};

#endif
