/* The fused recurrent layers on a device, against their plain twin. */
#include "fixture.h"
#include "support/layers.h"

static void check_layer(LayerCase layer)
{
    assert_matches_twin(&layer, fused_results(&layer, test_device()));
}

static LayerCase tracked_layer(CellKind kind, int64_t steps, int64_t batch, int64_t size)
{
    LayerCase layer = random_layer(kind, steps, batch, size);
    layer.is_tracked = true;
    return layer;
}

INTERNAL_TEST(narrow_recurrent_layers_match_their_twins)
{
    for (int turn = 0; turn < 24; turn++)
        check_layer(random_layer((CellKind)(turn % 4), random_int(1, 4), random_int(1, 11),
                                 random_int(1, 19)));
}

/* The widest that one group takes, and some that are shared among several. */
INTERNAL_TEST(wide_recurrent_layers_match_their_twins)
{
    check_layer(tracked_layer(CELL_LSTM, 2, 5, 128));
    check_layer(tracked_layer(CELL_TANH, 3, 2, 256));
    check_layer(tracked_layer(CELL_GRU, 3, 19, 149));
    check_layer(tracked_layer(CELL_RELU, 1, 9, 259));
    check_layer(tracked_layer(CELL_LSTM, 5, 17, 250));
}

INTERNAL_TEST(recurrent_stacks_match_their_twins)
{
    for (int turn = 0; turn < 12; turn++) {
        LayerCase sizes = {(CellKind)(turn % 4),
                           random_int(1, 7),
                           random_int(1, 40),
                           random_int(1, 25),
                           turn < 4 ? MOST_STACK_UNITS : random_int(1, MOST_STACK_UNITS),
                           random_int(2, MOST_CELLS),
                           1};
        LayerCase stack = random_stack(sizes, false);
        stack.frozen = turn % 3 == 0 ? (int)random_int(0, 1 << 20) << 5 | 1 : 0;
        check_layer(stack);
    }
}

INTERNAL_TEST(a_long_recurrent_layer_takes_several_passes)
{
    check_layer(tracked_layer(CELL_GRU, 1030, 1, 2));
}
