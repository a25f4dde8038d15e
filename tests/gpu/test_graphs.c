/* Captured steps on a device: the same bits as eager ones, bundled or not, and the same promises.
 */
#include <signal.h>
#include <string.h>

#include "autograd/leaf.h"
#include "capture/capture.h"
#include "fixture.h"
#include "gpu/graph.h"
#include "gpu/roster.h"
#include "ops/op.h"
#include "optim/step.h"
#include "tensor/generator.h"

enum { CALLS = RUNS_BEFORE_BUNDLING + 4, CLASSES = 3, LAYERS = 2, SLOTS = 4 };

static Session *test_session(void)
{
    return gpu_of(test_device())->session;
}

static Tensor *random_floats(Ints shape)
{
    Tensor *values = tensor_new(shape, WK_FLOAT32, &cpu_device);
    run_random(DRAW_UNIFORM, values, NULL, real(-1), real(1));
    return tensor_contiguous(values, WK_FLOAT32, test_device());
}

static Tensor *labels_below(int64_t end, int64_t count)
{
    Tensor *labels = tensor_new(INTS(count), WK_INT64, &cpu_device);
    run_random(DRAW_INTEGER, labels, NULL, integer(0), integer(end));
    return tensor_contiguous(labels, WK_INT64, test_device());
}

static void assert_same_bits(Tensor *got, Tensor *expected)
{
    bool was_enabled = grad_set_enabled(false);
    const Tensor *a = tensor_contiguous(got, got->dtype, &cpu_device);
    const Tensor *b = tensor_contiguous(expected, got->dtype, &cpu_device);
    grad_set_enabled(was_enabled);
    assert_ok(take_call_status());
    assert_int_equal(a->numel, b->numel);
    assert_true(memcmp(tensor_data(a), tensor_data(b), a->numel * dtype_size(a->dtype)) == 0);
}

static List *list_of(Tensors tensors)
{
    List *list = list_new();
    for (int64_t i = 0; i < tensors.count; i++)
        list_append(list, tensors.at[i]);
    return list;
}

/* A function of two random inputs, whose replays must give what it does. Returns its capture. */
static Capture *assert_replays_match(StepCall *function, Ints shape)
{
    Capture *capture = capture_new(function, "", 0, NULL);
    for (int call = 0; call < CALLS; call++) {
        int64_t mark = temporaries_mark();
        Tensors inputs = TENSORS(random_floats(shape), random_floats(shape));
        const List *got = capture_call(capture, inputs, 0);
        const List *expected = call < 2 || call >= CALLS - 2 ? function(NULL, inputs) : list_new();
        assert_ok(take_call_status());
        for (int64_t i = 0; i < expected->count; i++)
            assert_same_bits(got->at[i], expected->at[i]);
        temporaries_release(mark);
    }
    assert_int_equal(capture_replays(capture), CALLS - 1);
    return capture;
}

static List *chain(void *context UNUSED, Tensors in)
{
    Tensor *sum = op_add(op_tanh(in.at[0]), op_mul(in.at[1], real(0.3)), NULL);
    return list_of(TENSORS(op_mul(op_relu(sum), sum), op_sub(sum, in.at[0], NULL)));
}

INTERNAL_TEST(a_chain_of_elementwise_work_becomes_one_kernel_whatever_its_size)
{
    for (int64_t count = 1500; count <= 600000; count *= 400) {
        int64_t generated = test_session()->generated_count;
        assert_replays_match(chain, INTS(count + 1));
        assert_int_equal(test_session()->generated_count, generated + 1);
    }
}

/* No other test has this size, so its bundle is in no cache. */
ISOLATED_TEST(a_bundle_that_does_not_compile_leaves_its_kernels_as_they_were)
{
    use_fake_driver("uncompilable_bundle");
    int64_t generated = test_session()->generated_count;
    assert_replays_match(chain, INTS(1234));
    assert_int_equal(test_session()->generated_count, generated);
}

/* Each line needs, or overwrites, elements that other items have in the line before. */
static List *tangle(void *context UNUSED, Tensors in)
{
    Tensor *square = op_square(in.at[0]);
    Tensor *mirrored = op_sub(op_t(square), in.at[1], NULL);
    op_mul_(square, in.at[1]);
    int64_t side = size_of(square, 0);
    op_mul_(op_narrow(square, 0, 1, side - 1), op_narrow(mirrored, 0, 0, side - 1));
    return list_of(TENSORS(op_mul(square, op_select(square, 0, side - 1)), mirrored));
}

INTERNAL_TEST(work_that_depends_on_other_items_waits_for_them)
{
    assert_replays_match(tangle, INTS(23, 23)); /* small enough for a serial strand */
    assert_replays_match(tangle, INTS(51, 51));
}

/* Both passes of a long sum, and a sort, go through scratch memory. */
static List *through_scratch(void *context UNUSED, Tensors in)
{
    Tensor *total = tensor_new_as(in.at[0], EMPTY_INTS);
    Tensor *sorted = tensor_new_as(in.at[1], shape_of(in.at[1]));
    run_reduce(REDUCE_SUM, total, in.at[0], 1);
    run_sort(SORT_ASCENDING, sorted, tensor_new(shape_of(sorted), WK_INT64, device_of(sorted)),
             in.at[1], 0);
    return list_of(TENSORS(total, sorted));
}

INTERNAL_TEST(a_graph_has_its_scratch_memory_to_itself_and_gives_all_back)
{
    enum { COUNT = 40000, BYSTANDERS = 24 };
    int64_t in_use = test_session()->bytes_in_use, mark = temporaries_mark();
    Capture *capture = assert_replays_match(through_scratch, INTS(COUNT));
    Tensor *bystanders[BYSTANDERS];
    for (int i = 0; i < BYSTANDERS; i++)
        bystanders[i] = tensor_full(INTS(i % 2 ? COUNT : 10), i % 4 < 2 ? WK_FLOAT32 : WK_INT64,
                                    test_device(), integer(i));
    capture_call(capture, TENSORS(random_floats(INTS(COUNT)), random_floats(INTS(COUNT))), 0);
    for (int i = 0; i < BYSTANDERS; i++)
        assert_same_bits(bystanders[i], tensor_full(shape_of(bystanders[i]), bystanders[i]->dtype,
                                                    &cpu_device, integer(i)));
    temporaries_release(mark);
    assert_int_equal(test_session()->bytes_in_use, in_use);
    for (int64_t number = 0; number < test_session()->graph_capacity; number++)
        assert_false(test_session()->is_graph_alive[number]);
}

typedef struct Model {
    Tensor *parameters[2 * LAYERS], *state[2 * LAYERS * SLOTS];
    Generator *generator;
} Model;

static List *train(void *context, Tensors batch)
{
    Model *model = *(Model **)context;
    Tensor **parameters = model->parameters;
    Tensor *hidden = op_relu(op_linear(batch.at[0], parameters[0], parameters[1]));
    Tensor *mask = tensor_new(shape_of(hidden), WK_BOOL, device_of(hidden));
    run_random(DRAW_BERNOULLI, mask, model->generator, real(0.6), real(1));
    Tensor *logits = op_linear(op_mul(hidden, mask), parameters[2], parameters[3]);
    const char *name = current_call->name;
    current_call->name = "cross_entropy";
    Tensor *loss = op_cross_entropy(logits, batch.at[1], NULL, -1, WK_REDUCTION_MEAN, 0);
    current_call->name = name;
    Tensor *seed = tensor_full(EMPTY_INTS, WK_FLOAT32, device_of(loss), real(1));
    Tensors all = {parameters, COUNT_OF(model->parameters)};
    const List *grads = engine_grad(&(Pass){&engine_ops, TENSORS(loss), TENSORS(seed), all});
    for (int i = 0; i < all.count && !failed(); i++)
        set_grad(parameters[i], grads->at[i]);
    Rule rule = {.algorithm = WK_ADAM, .lr = 0.1, .momentum = 0.9, .smoothing = 0.99, .eps = 1e-3};
    bool was_enabled = grad_set_enabled(false);
    step_groups(&(Group){rule, all, model->state}, 1, (Closure){0});
    grad_set_enabled(was_enabled);
    for (int i = 0; i < all.count; i++)
        set_grad(parameters[i], NULL);
    return list_of(TENSORS(loss));
}

static Tensors batch_of(Tensor **room, int64_t rows, int64_t labels_end)
{
    room[0] = random_floats(INTS(rows, 2));
    room[1] = labels_below(labels_end, rows);
    return (Tensors){room, 2};
}

/* Trains two equal models, one eagerly, until the other is bundled. Returns its capture. */
static Capture *train_both(Model *captured, int64_t rows, int64_t width)
{
    Model eager = {{random_floats(INTS(width, 2)), random_floats(INTS(width)),
                    random_floats(INTS(CLASSES, width)), random_floats(INTS(CLASSES))},
                   .generator = generator_new(5)};
    *captured = (Model){.generator = generator_new(5)};
    for (int i = 0; i < 2 * LAYERS; i++) {
        captured->parameters[i] = tensor_duplicate(eager.parameters[i]);
        set_requires_grad(captured->parameters[i], true);
        set_requires_grad(eager.parameters[i], true);
    }
    Tensor *room[2];
    Tensors first = batch_of(room, rows, CLASSES); /* after which the call holds the state */
    train(&captured, first);
    train(&(Model *){&eager}, first);
    Capture *capture = capture_new(train, &captured, sizeof(Model *), NULL);
    for (int call = 0; call < CALLS; call++) {
        Tensors batch = batch_of(room, rows, CLASSES);
        const List *got = capture_call(capture, batch, 0),
                   *expected = train(&(Model *){&eager}, batch);
        assert_ok(take_call_status());
        assert_same_bits(got->at[0], expected->at[0]);
    }
    for (int i = 0; i < 2 * LAYERS; i++)
        assert_same_bits(captured->parameters[i], eager.parameters[i]);
    assert_int_equal(capture_replays(capture), CALLS - 1);
    return capture;
}

INTERNAL_TEST(a_bundled_step_trains_to_the_same_bits_as_an_eager_one)
{
    Model model;
    train_both(&model, 33, 150);
}

INTERNAL_TEST(a_fault_in_a_replay_is_named_at_the_next_read_and_nothing_is_updated)
{
    Model model;
    int64_t generated = test_session()->generated_count;
    Capture *capture = train_both(&model, 21, 7);
    if (test_session()->facts.has_sturdy_barriers) /* all but the update is one kernel */
        assert_int_equal(test_session()->generated_count, generated + 1);
    Tensor *room[2], *before = tensor_duplicate(model.parameters[0]);
    const List *outputs = capture_call(capture, batch_of(room, 21, 1000), 0);
    assert_ok(take_call_status());
    tensor_item(outputs->at[0]);
    assert_call_failed(WK_ERROR_INDEX, "cross_entropy: label");
    assert_same_bits(model.parameters[0], before);
    tensor_item(capture_call(capture, batch_of(room, 21, CLASSES), 0)->at[0]);
    assert_ok(take_call_status());
}

ISOLATED_TEST(a_replay_on_a_lost_device_is_an_error_and_the_next_worker_has_graphs_too)
{
    Model model;
    Tensor *room[2];
    Capture *capture = train_both(&model, 21, 7);
    pid_t worker = worker_pid();
    kill(worker, SIGKILL);
    assert_ends(worker);
    tensor_item(tensor_view(model.parameters[1], EMPTY_INTS, NULL, 0));
    assert_call_failed(WK_ERROR_DEVICE_LOST, "SIGKILL");
    capture_call(capture, batch_of(room, 21, CLASSES), 0);
    assert_call_failed(WK_ERROR_DEVICE_LOST, "SIGKILL");
    train_both(&model, 21, 7);
}

/* After so many calls, one has each of its allocations fail in turn, and the next must be right. */
static void fail_each_allocation_after(int calls)
{
    Tensors inputs = TENSORS(random_floats(INTS(1502)), random_floats(INTS(1502)));
    Tensor *expected = chain(NULL, inputs)->at[0];
    int64_t in_use = test_session()->bytes_in_use, mark = temporaries_mark();
    for (int64_t count = 0, left = -1; left < 0; count++) {
        Capture *capture = capture_new(chain, "", 0, NULL);
        for (int call = 0; call < calls; call++)
            capture_call(capture, inputs, 0);
        memory_fail_after(count);
        capture_call(capture, inputs, 0);
        left = memory_fail_after(-1);
        assert_int_equal(take_call_status(), left < 0 ? WK_ERROR_MEMORY : WK_OK);
        assert_same_bits(capture_call(capture, inputs, 0)->at[0], expected);
        temporaries_release(mark);
        assert_int_equal(test_session()->bytes_in_use, in_use);
    }
}

INTERNAL_TEST(running_out_of_host_memory_spoils_no_graph_and_leaks_nothing)
{
    fail_each_allocation_after(1);
    fail_each_allocation_after(1 + RUNS_BEFORE_BUNDLING);
}
