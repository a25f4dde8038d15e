/* A module is one layer with its tensors, or a sequence of layers.
 *
 * A sequence copies out the layers of those that it is made of, and never changes afterwards. So
 * however deeply modules nest, there is no cycle and every walk is one loop. */
#ifndef WICK_NN_MODULE_H
#define WICK_NN_MODULE_H

#include "nn/nn_gen.h"
#include "ops/op.h"
#include "tensor/value.h"

enum { MOST_INPUTS = 5 };

/* What autocast does to a layer's inputs and tensors. */
typedef enum Cast { CAST_NOTHING, CAST_REDUCED, CAST_FLOAT32 } Cast;

/* A kind of layer. It has either function, or both. `tensors` are its members, in order. */
typedef struct Layer {
    const char *name; /* with which its errors begin */
    Cast cast;
    Tensor *(*forward)(const Module *module, Tensor *input, Tensor *const *tensors);

    /* `inputs` has `input_count` entries, of which all but the first may be NULL. */
    int input_count;
    Results (*forward_all)(const Module *module, Tensor *const *inputs, Tensor *const *tensors);
} Layer;

typedef struct Member {
    char name[48];
    Tensor *tensor; /* NULL if the layer's options leave it out */
    bool is_parameter;
} Member;

/* A layer within a module. */
typedef struct Part {
    Module *layer;
    char *prefix; /* of its members' names: "" or "2.0." */
} Part;

struct Module {
    Object object;
    const Layer *layer; /* NULL in a sequence */
    bool is_training;
    Part *parts; /* a layer's only part is itself, which it does not own */
    int64_t part_count, part_capacity;
    Member *members;
    int64_t member_count, member_capacity;
    max_align_t settings[]; /* the layer's own */
};

/* A module with a copy of `settings`. NULL after failing, which the rest accept. */
Module *module_new(const Layer *layer, const void *settings, int64_t bytes);
#define SETTINGS(Type, module) ((const Type *)(module)->settings)

/* Where a layer's tensors go: a constructor's options, with NULL and 0 for the defaults. */
typedef struct Placement {
    Device *device;
    DType dtype;
} Placement;

/* An uninitialised floating-point tensor, or NULL unless it `is_wanted`. */
Tensor *placed(Placement placement, Ints shape, bool is_wanted);

/* These add a member, and return `tensor`, which may be NULL. */
Tensor *module_add_parameter(Module *module, const char *name, Tensor *tensor);
Tensor *module_add_buffer(Module *module, const char *name, Tensor *tensor);

/* These check a constructor's argument. */
bool check_at_least(int64_t value, int64_t lowest, const char *name);
bool check_probability(double value, const char *name);

/* Fails unless an initialiser can write each of `tensors`, of which any may be NULL. */
void check_resettable(Tensors tensors, int least_ndim, const char *name);

/* A value for each of `count` dimensions, from a list of that many or of one. */
Shape take_per_dimension(Ints given, int count, int64_t lowest, const char *name);

/* See wk_module_state and wk_module_load_state. */
Value *module_state(const Module *module);
void module_load_state(const Module *module, const Value *state);

#endif
