/* L-BFGS sees all the parameters as one vector, and works on copies of its state until the end. */
#include "optim/lbfgs.h"

#include <math.h>
#include <string.h>

#include "autograd/leaf.h"
#include "ops/op.h"
#include "optim/line_search.h"

/* The slots of its state: single values, then vectors, then the history. */
enum { EVALUATIONS, ITERATIONS, DISTANCE, SCALE, LAST_LOSS, VALUE_COUNT };
enum { DIRECTION = VALUE_COUNT, LAST_GRAD, WEIGHTS, GRAD_CHANGES, MOVES, SLOT_COUNT };

typedef struct Search {
    const Rule *rule;
    Tensors parameters;
    Closure closure;
    double values[VALUE_COUNT];
    double loss;
    Tensor *position, *grad, *direction, *last_grad;
    List *grad_changes, *moves; /* the history, oldest first */
    double *weights;            /* for each of them, 1 / dot(grad_change, move) */
} Search;

static double dot(Tensor *a, Tensor *b)
{
    int64_t mark = temporaries_mark();
    double product = tensor_item(op_sum(mul(a, b), NO_INTS, false, 0));
    temporaries_release(mark);
    return product;
}

/* Reduces the magnitudes of the elements. */
static double measure(Reduction reduction, Tensor *vector)
{
    Tensor *magnitudes = tensor_new_as(vector, shape_of(vector));
    Tensor *result = tensor_new_as(vector, NO_INTS);
    run_map(FORMULA_ABS, vector->dtype, magnitudes, TENSORS(vector));
    run_reduce(reduction, result, magnitudes, dims_all(vector->ndim));
    return tensor_item(result);
}

static void add_scaled(Tensor *vector, Tensor *other, double factor)
{
    run_map(FORMULA_ADD_SCALED, vector->dtype, vector, TENSORS(vector, other, real(factor)));
}

static int64_t element_count(Tensors parameters)
{
    int64_t count = 0;
    for (int64_t i = 0; i < parameters.count; i++)
        count = saturating_add(count, parameters.at[i]->numel);
    return count;
}

/* The part of `vector` that stands for `parameter`. Moves `*first` past it. */
static Tensor *part_for(Tensor *vector, const Tensor *parameter, int64_t *first)
{
    *first += parameter->numel;
    return op_view(op_narrow(vector, 0, *first - parameter->numel, parameter->numel),
                   shape_of(parameter));
}

/* Sets the parameters to position + t * direction, and returns that. */
static Tensor *move(const Search *search, double t)
{
    Tensor *point = op_add(search->position, search->direction, real(t));
    for (int64_t i = 0, first = 0; i < search->parameters.count; i++) {
        Tensor *parameter = search->parameters.at[i];
        tensor_copy(parameter, part_for(point, parameter, &first));
    }
    return point;
}

/* The loss and gradient of the parameters as they are. */
static Probe evaluate(Search *search)
{
    double sign = search->rule->maximize != 0 ? -1 : 1, loss = closure_call(search->closure);
    search->values[EVALUATIONS]++;
    if (element_count(search->parameters) != search->position->numel)
        fail(WK_ERROR_STATE, "the closure changed the size of a parameter, which it must not");
    Tensor *grads = tensor_new_as(search->position, shape_of(search->position));
    for (int64_t i = 0, first = 0; i < search->parameters.count; i++) {
        Tensor *parameter = search->parameters.at[i], *grad = grad_of(parameter);
        tensor_copy(part_for(grads, parameter, &first), grad ? grad : integer(0));
    }
    return (Probe){.loss = sign * loss, .grad = op_mul_(grads, real(sign))};
}

static Probe probe_at(void *context, double t)
{
    Search *search = context;
    int64_t mark = temporaries_mark();
    move(search, t);
    Probe probe = evaluate(search);
    probe.t = t;
    probe.slope = dot(probe.grad, search->direction);
    temporaries_release_except(mark, probe.grad);
    return probe;
}

static void drop_first(List *list)
{
    object_release(list->at[0]);
    memmove(list->at, list->at + 1, (size_t)--list->count * sizeof *list->at);
}

/* Adds the last move to the history, unless it shows no curvature. */
static void remember(Search *search)
{
    Tensor *change = sub(search->grad, search->last_grad);
    Tensor *moved = scale(search->direction, search->values[DISTANCE]);
    double curvature = dot(change, moved);
    if (!(curvature > 1e-10))
        return;
    search->values[SCALE] = curvature / dot(change, change);
    search->weights[search->moves->count] = 1 / curvature;
    list_append(search->grad_changes, change);
    list_append(search->moves, moved);
    while (!failed() && search->moves->count > (int64_t)search->rule->history_size) {
        drop_first(search->grad_changes);
        drop_first(search->moves);
        memmove(search->weights, search->weights + 1,
                (size_t)search->moves->count * sizeof *search->weights);
    }
}

/* The two-loop recursion: the estimated inverse Hessian times the negative gradient. */
static void choose_direction(const Search *search)
{
    Tensor *direction = search->direction, **changes = search->grad_changes->at;
    Tensor **moves = search->moves->at;
    int64_t count = search->moves->count;
    double *shares = temporary_array(count, sizeof *shares);
    if (!shares)
        return;
    tensor_copy(direction, op_neg(search->grad));
    for (int64_t i = count - 1; i >= 0; i--) {
        shares[i] = dot(moves[i], direction) * search->weights[i];
        add_scaled(direction, changes[i], -shares[i]);
    }
    op_mul_(direction, real(search->values[SCALE]));
    for (int64_t i = 0; i < count; i++)
        add_scaled(direction, moves[i],
                   shares[i] - dot(changes[i], direction) * search->weights[i]);
}

/* One iteration, with this many evaluations left. Returns whether another might gain anything. */
static bool iterate(Search *search, double budget, bool is_last)
{
    const Rule *rule = search->rule;
    double *values = search->values, t = rule->lr;
    if (++values[ITERATIONS] > 1) {
        remember(search);
    } else {
        values[SCALE] = 1;
        t *= fmin(1, 1 / measure(REDUCE_SUM, search->grad));
    }
    choose_direction(search);
    tensor_copy(search->last_grad, search->grad);
    values[LAST_LOSS] = search->loss;
    values[DISTANCE] = t;

    Probe reached = {0, search->loss, dot(search->grad, search->direction), search->grad};
    if (reached.slope > -rule->tolerance_change)
        return false;
    double reach = measure(REDUCE_MAX, search->direction);
    if (rule->strong_wolfe != 0)
        reached = line_search(&(Line){probe_at, search, reached, 1e-9 / reach, (int64_t)budget}, t);
    else if (!is_last)
        reached = probe_at(search, t);
    else
        reached.t = t;
    tensor_copy(search->position, move(search, reached.t));
    tensor_copy(search->grad, reached.grad);
    search->loss = reached.loss;
    values[DISTANCE] = reached.t;
    return !(fabs(reach * reached.t) <= rule->tolerance_change ||
             fabs(search->loss - values[LAST_LOSS]) < rule->tolerance_change);
}

static void minimize(Search *search)
{
    const Rule *rule = search->rule;
    double last_evaluation = search->values[EVALUATIONS] + rule->max_eval;
    Probe start = evaluate(search);
    search->loss = start.loss;
    search->grad = start.grad;
    for (int64_t i = 0, first = 0; i < search->parameters.count; i++) {
        Tensor *parameter = search->parameters.at[i];
        tensor_copy(part_for(search->position, parameter, &first), parameter);
    }
    int64_t mark = temporaries_mark();
    for (int64_t left = (int64_t)rule->max_iter; left > 0 && !call_interrupted(); left--) {
        if (measure(REDUCE_MAX, search->grad) <= rule->tolerance_grad ||
            !iterate(search, last_evaluation - search->values[EVALUATIONS], left == 1) ||
            search->values[EVALUATIONS] >= last_evaluation)
            break;
        temporaries_release(mark);
    }
}

/* Makes the state that is missing, and checks the rest. */
static void complete_state(Tensor **state, const Tensor *vector)
{
    int64_t size = vector->numel, remembered = state[WEIGHTS] ? state[WEIGHTS]->numel : 0;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        Ints shape = slot < VALUE_COUNT ? EMPTY_INTS
                     : slot < WEIGHTS   ? INTS(size)
                     : slot == WEIGHTS  ? INTS(remembered)
                                        : INTS(remembered, size);
        if (!state[slot])
            state[slot] = state_adopt(zeros_as(vector, shape));
        else if (!ints_equal(shape_of(state[slot]), shape))
            fail(WK_ERROR_SHAPE,
                 "the state \"%s\" has shape %s, but for these parameters it must be %s; is it "
                 "from another model?",
                 algorithms[WK_LBFGS].slots[slot].name, SHAPE_TEXT(state[slot]), INTS_TEXT(shape));
    }
}

static Tensor *copy_as(const Tensor *like, Tensor *tensor)
{
    return op_to(tensor, device_of(like), like->dtype, true);
}

static void read_state(Search *search, Tensor *const *state)
{
    int64_t remembered = state[WEIGHTS]->numel;
    int64_t most_new = (int64_t)fmin(search->rule->history_size + 1, search->rule->max_iter);
    for (int slot = 0; slot < VALUE_COUNT; slot++)
        search->values[slot] = tensor_item(state[slot]);
    search->direction = copy_as(search->position, state[DIRECTION]);
    search->last_grad = copy_as(search->position, state[LAST_GRAD]);
    search->grad_changes = list_new();
    search->moves = list_new();
    search->weights = temporary_array(remembered + most_new, sizeof *search->weights);
    if (failed())
        return;
    tensor_to_data(state[WEIGHTS], search->weights, WK_FLOAT64);
    Device *device = device_of(search->position);
    for (int64_t i = 0; i < remembered; i++) {
        list_append(search->grad_changes,
                    op_to(op_select(state[GRAD_CHANGES], 0, i), device, 0, false));
        list_append(search->moves, op_to(op_select(state[MOVES], 0, i), device, 0, false));
    }
}

static Tensor *as_matrix(const List *rows, const Tensor *like)
{
    Tensor *matrix = tensor_new_as(like, INTS(rows->count, like->numel));
    for (int64_t i = 0; i < rows->count; i++)
        tensor_copy(op_select(matrix, 0, i), rows->at[i]);
    return matrix;
}

static void write_state(const Search *search, Tensor *const *state)
{
    Tensor *fresh[SLOT_COUNT] = {
        [DIRECTION] = search->direction,
        [LAST_GRAD] = search->last_grad,
        [WEIGHTS] =
            tensor_from_data(search->weights, INTS(search->moves->count), WK_FLOAT64, &cpu_device),
        [GRAD_CHANGES] = as_matrix(search->grad_changes, search->position),
        [MOVES] = as_matrix(search->moves, search->position)};
    for (int slot = 0; slot < VALUE_COUNT; slot++)
        fresh[slot] = tensor_from_data(&search->values[slot], NO_INTS, WK_FLOAT64, &cpu_device);
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        set_data(state[slot], fresh[slot]);
}

/* Puts the parameters back in a call that has failed. */
static void restore(Tensors parameters, Tensors originals)
{
    Failure failure = error_take();
    for (int64_t i = 0; i < parameters.count; i++)
        tensor_copy(parameters.at[i], originals.at[i]);
    error_take();
    error_adopt(failure);
}

void lbfgs_step(const Group *group, Closure closure)
{
    Tensors parameters = group->parameters;
    Rule rule = group->rule;
    rule.lr = group->lr ? tensor_item(group->lr) : rule.lr;
    if (!closure.function)
        fail(WK_ERROR_VALUE,
             "LBFGS evaluates the loss many times in a step, so it needs a closure");
    List *originals = list_new();
    for (int64_t i = 0; i < parameters.count && check_float(parameters.at[i], "a parameter"); i++)
        list_append(originals, tensor_duplicate(parameters.at[i]));
    if (failed() || element_count(parameters) == 0)
        return;

    bool was_enabled = grad_set_enabled(false);
    Search search = {&rule, parameters, closure};
    search.position =
        tensor_new(INTS(element_count(parameters)), dtype_for_arithmetic(result_type(parameters)),
                   device_of(parameters.at[0]));
    complete_state(group->state, search.position);
    read_state(&search, group->state);
    if (!failed()) {
        minimize(&search);
        write_state(&search, group->state);
        if (failed())
            restore(parameters, list_tensors(originals));
    }
    grad_set_enabled(was_enabled);
}
