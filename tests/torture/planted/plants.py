"""The faults: each replaces one piece of a source file, and names the test that must notice."""

from typing import NamedTuple


class Plant(NamedTuple):
    fault: str
    file: str
    text: str
    replacement: str
    suite: str
    test: str


PLANTS = [
    Plant(
        "a wrong factor in a gradient",
        "src/ops/hard_activation.c",
        "scale(step->grad, 1.0 / 6)",
        "scale(step->grad, 1.0 / 5)",
        "ops",
        "activations",
    ),
    Plant(
        "a gradient that forgets repeated indices",
        "src/ops/embedding.c",
        "COMBINE_ADD, step->grad",
        "COMBINE_ASSIGN, step->grad",
        "ops",
        "embedding_looks_up_rows",
    ),
    Plant(
        "a gradient that is wrong only when it is itself differentiated",
        "src/ops/activation.c",
        "mul(grad, op_sigmoid(scaled))",
        "mul(grad, op_sigmoid(input))",
        "ops",
        "activations",
    ),
    Plant(
        "a biased running variance",
        "src/ops/batch_norm.c",
        "(double)count / (double)(count - 1)",
        "(double)count / (double)count",
        "ops",
        "fused_batch_norm_matches_its_twin_at_any_length",
    ),
    Plant(
        "an off-by-one in the tail of a reduction",
        "src/cpu/simd/fold.c",
        "min_int(first + 16, count)",
        "min_int(first + 15, count)",
        "cpu",
        "reduce_float32_along_and_across_rows",
    ),
    Plant(
        "zeros past the end of a row in softmax's maximum",
        "src/cpu/simd/softmax.c",
        "spot_trim(at, spot_load(in, at), -FLT_MAX)",
        "spot_load(in, at)",
        "ops",
        "fused_attention_matches_its_twin_across_tiles",
    ),
    Plant(
        "a write that does not count as a new version",
        "src/tensor/storage.c",
        "    storage->version++;\n",
        "",
        "tensor",
        "a_write_from_the_host_is_a_new_version_as_a_launch_is",
    ),
    Plant(
        "a handle that comes back to life",
        "src/base/handle.c",
        "    slot->generation++;\n",
        "",
        "base",
        "a_released_handle_stays_dead_when_its_slot_is_reused",
    ),
    Plant(
        "no check of an assigned gradient's shape",
        "src/autograd/leaf.c",
        "!ints_equal(shape_of(grad), shape_of(tensor))",
        "false",
        "autograd",
        "misuse_of_backward_is_named",
    ),
    Plant(
        "a stale replay after autocast has changed",
        "src/capture/capture.c",
        "entry->autocast == thread_modes()->autocast && ",
        "",
        "capture",
        "a_recording_is_not_replayed_under_another_autocast",
    ),
    Plant(
        "the same random numbers in every replay",
        "src/capture/replay.c",
        "        draws[i].generator->position += draws[i].counters;\n",
        "",
        "capture",
        "each_replay_draws_the_next_random_numbers",
    ),
    Plant(
        "Adagrad's rate decays a step early",
        "src/optim/plain.c",
        "SET(rate, SUB, step, K(1));",
        "SET(rate, SUB, step, K(0));",
        "optim",
        "each_algorithm_takes_pytorchs_steps",
    ),
    Plant(
        "a schedule's milestones come an epoch late",
        "src/optim/curves.c",
        "steps->milestones[i] <= epoch",
        "steps->milestones[i] < epoch",
        "optim",
        "each_curve_gives_its_rates",
    ),
    Plant(
        "an optimizer leaks a tensor",
        "src/optim/optimizer.c",
        "        object_release(group->momentum);\n",
        "",
        "capture",
        "each_shape_and_mode_has_its_own_recording",
    ),
    Plant(
        "no check for names that a module lacks",
        "src/nn/state.c",
        "if (!is_text || !value_find(own, name))",
        "if (!is_text)",
        "nn",
        "a_state_that_does_not_fit_copies_nothing",
    ),
    Plant(
        "a zip record's checksum is skipped",
        "src/io/zip_read.c",
        "archive->crc != archive->expected_crc",
        "false",
        "io",
        "a_changed_byte_is_noticed_or_does_not_matter",
    ),
    Plant(
        "safetensors' tensors may overlap",
        "src/io/safetensors.c",
        "entries[i].begin != end",
        "entries[i].begin > end",
        "io",
        "an_inconsistent_safetensors_file_is_named_with_its_cause",
    ),
    Plant(
        "early stopping waits an epoch too long",
        "src/train/monitors.c",
        "waited < monitor->patience",
        "waited <= monitor->patience",
        "train",
        "early_stopping_and_the_best_model_follow_a_logged_metric",
    ),
    Plant(
        "a rank's share of the batch is ignored",
        "src/dist/reducer.c",
        "list_tensors(reducer->parameters), reducer->weight)",
        "list_tensors(reducer->parameters), 1)",
        "dist",
        "paused_passes_accumulate_on_their_own_rank",
    ),
    Plant(
        "the checksum of a worker's reply is skipped",
        "src/gpu/channel.c",
        " || reply->checksum != reply_checksum(reply)",
        "",
        "gpu",
        "a_reply_without_its_checksum_is_not_believed",
    ),
]
