/* Deciding whether a recording still stands for its step, and running it. */
#ifndef WICK_CAPTURE_REPLAY_H
#define WICK_CAPTURE_REPLAY_H

#include "capture/recording.h"
#include "tensor/copier.h"

/* Whether it may ever be replayed again: nothing that it reads has been thrown away. */
bool recording_has_future(const Recording *recording);

/* Whether, besides, the tensors, modes and settings that it depends on are as they were. */
bool recording_is_current(const Recording *recording);

/* Whether, besides, the gradients are as the step found them, so that it may be replayed now. */
bool recording_applies(const Recording *recording);

static inline bool port_is_written(const Recording *recording, const Port *port)
{
    return operand_is_buffer(port) && recording->buffers.at[port->buffer].is_written;
}

/* A step works on copies of its inputs, so this fails if it writes to memory that one of them
 * shares with anything else that it uses. */
bool check_inputs_are_apart(const Recording *recording, Tensors inputs);

/* What the caller gets for an output, which may be NULL: a new tensor with no history. */
Tensor *copy_of_output(Copier *copier, Tensor *output);

/* Runs a planned recording that applies, on inputs like those that it was made with. */
List *recording_replay(Recording *recording, Tensors inputs);

#endif
