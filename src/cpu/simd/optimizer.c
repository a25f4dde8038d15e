/* An optimizer's update of a parameter and its state, in one pass. */
#include "cpu/simd/optimizer.h"

#include <float.h>

#include "cpu/simd/math.h"
#include "cpu/simd/registers.h"

/* The elements of one vector: `count` is LANES except at the end. */
typedef struct Place {
    int64_t first;
    int count;
} Place;

INLINE Floats load(const float *array, Place place)
{
    return place.count == LANES ? vector_load(array + place.first)
                                : vector_load_first(array + place.first, place.count);
}

INLINE Floats store(float *array, Place place, Floats values)
{
    if (place.count == LANES)
        vector_store(array + place.first, values);
    else
        vector_store_first(array + place.first, values, place.count);
    return values;
}

/* Where the gradient stays 0, as behind a dead ReLU, an average decays into the subnormal numbers
 * and sticks there, which makes many processors a hundred times slower. */
INLINE Floats store_average(float *array, Place place, Floats values)
{
    return store(array, place, (Floats)((Int32s)values & ~(vector_abs(values) < FLT_MIN)));
}

INLINE Floats update_mean(const UpdatePlan *plan, Place place, Floats grad, float weight)
{
    Floats mean = load(plan->mean, place);
    return store_average(plan->mean, place, mean + weight * (grad - mean));
}

INLINE Floats update_square(const UpdatePlan *plan, Place place, Floats grad)
{
    return store(plan->square, place,
                 plan->smoothing * load(plan->square, place) + plan->square_weight * grad * grad);
}

INLINE Floats with_momentum(const UpdatePlan *plan, Place place, Floats grad)
{
    if (!plan->buffer)
        return grad;
    Floats buffer = plan->momentum * load(plan->buffer, place) + plan->grad_weight * grad;
    store_average(plan->buffer, place, buffer);
    return plan->is_nesterov ? grad + plan->momentum * buffer : buffer;
}

INLINE Floats adam_direction(const UpdatePlan *plan, Place place, Floats grad)
{
    Floats mean = update_mean(plan, place, grad, plan->grad_weight);
    Floats square = update_square(plan, place, grad);
    if (plan->largest) {
        Floats largest = load(plan->largest, place);
        Int32s stays = (largest > square) | (largest != largest);
        square = store(plan->largest, place, vector_pick(stays, largest, square));
    }
    return mean / (vector_sqrt(square) * plan->root_scale + plan->eps);
}

INLINE Floats rmsprop_direction(const UpdatePlan *plan, Place place, Floats grad)
{
    Floats square = update_square(plan, place, grad);
    if (plan->mean) {
        Floats mean = update_mean(plan, place, grad, plan->square_weight);
        square -= mean * mean;
    }
    return with_momentum(plan, place, grad / (vector_sqrt(square) + plan->eps));
}

INLINE void update_vector(const UpdatePlan *plan, Place place)
{
    Floats parameter = load(plan->parameter, place), grad = plan->sign * load(plan->grad, place);
    if (plan->coupled_decay != 0)
        grad += plan->coupled_decay * parameter;
    Floats direction = plan->update == UPDATE_ADAM  ? adam_direction(plan, place, grad)
                       : plan->update == UPDATE_SGD ? with_momentum(plan, place, grad)
                                                    : rmsprop_direction(plan, place, grad);
    store(plan->parameter, place, plan->kept * parameter - plan->rate * direction);
}

/* A processor stops reading ahead at the end of each page, and there are four arrays to wait for.
 */
INLINE void prefetch_adam(const UpdatePlan *plan, int64_t first)
{
    enum { AHEAD = 32 * LINE_FLOATS };
    prefetch(plan->parameter + first, AHEAD);
    prefetch(plan->grad + first, AHEAD);
    prefetch(plan->mean + first, AHEAD);
    prefetch(plan->square + first, AHEAD);
}

/* Adam with no options, which are constants here and so cost no branches. Returns where it stops.
 */
static int64_t run_plain_adam(UpdatePlan plan, int64_t begin, int64_t end)
{
    plan.update = UPDATE_ADAM;
    plan.sign = 1;
    plan.coupled_decay = 0;
    plan.largest = NULL;
    for (; begin + LINE_FLOATS <= end; begin += LINE_FLOATS) {
        prefetch_adam(&plan, begin);
        UNROLL (v, LINE_FLOATS / LANES)
            update_vector(&plan, (Place){begin + v * LANES, LANES});
    }
    return begin;
}

static void run(const UpdatePlan *shared, int64_t begin, int64_t end)
{
    const UpdatePlan plan = *shared; /* no store can change a copy, so it stays in registers */
    if (plan.update == UPDATE_ADAM && plan.sign == 1 && plan.coupled_decay == 0 && !plan.largest)
        begin = run_plain_adam(plan, begin, end);
    for (; begin + LANES <= end; begin += LANES)
        update_vector(&plan, (Place){begin, LANES});
    if (begin < end)
        update_vector(&plan, (Place){begin, (int)(end - begin) & (LANES - 1)});
}

const UpdateLoops ISA_NAME(update_loops) = {run};
