/* Running a learner, and listing, moving and loading its tensors. */
#include "train/learner.h"

#include "autograd/leaf.h"
#include "nn/module.h"
#include "optim/optimizer.h"
#include "train/labels.h"
#include "train/text.h"
#include "train/trainer.h"

void learner_clear(Learner *learner)
{
    object_assign(&learner->class_weights, NULL);
    object_assign(&learner->placed_weights, NULL);
    object_assign(&learner->tensors, NULL);
}

void learner_check(const Learner *learner, wk_event duties)
{
    wk_event left = duties & ~(learner->host ? learner->host->events : 0);
    if (callback_wants(learner->host, WK_EVENT_STEP) && duties & WK_EVENT_LOSS)
        left &= WK_EVENT_LIST_TENSORS | WK_EVENT_SET_RATE;
    if (left & (WK_EVENT_LIST_TENSORS | WK_EVENT_FORWARD) && !learner->module)
        fail(WK_ERROR_VALUE, "the learner has no module, nor a host that lists and runs one");
    if (left & WK_EVENT_LOSS && learner->given.loss == WK_LOSS_OTHER)
        fail(WK_ERROR_VALUE, "there is no loss; give one");
    if (left & (WK_EVENT_UPDATE | WK_EVENT_SET_RATE) && !learner->optimizer)
        fail(WK_ERROR_VALUE, "there is no optimizer; give one");
}

Value *learner_describe(const Learner *learner)
{
    Output *text = output_in_memory();
    for (int64_t i = 0; learner->module && i < learner->module->part_count; i++)
        text_add(text, "%s ", learner->module->parts[i].layer->layer->name);
    if (learner->optimizer)
        text_add(text, "%s", algorithms[learner->optimizer->defaults.algorithm].name);
    if (learner->given.description)
        text_add(text, "%s", learner->given.description);
    return value_text(text_of(text));
}

/* The module's tensors, and those that the optimizer trains besides. */
static Value *list_own(const Learner *learner)
{
    Value *listed = value_new(WK_VALUE_DICT), *names = module_state(learner->module);
    Value *model = value_new(WK_VALUE_ORDERED_DICT), *others = value_new(WK_VALUE_DICT);
    for (int64_t i = 0; !failed() && i < names->length; i++) {
        Value *name = value_key_at(names, i);
        value_put(model, name,
                  value_tensor(WK_VALUE_TENSOR, op_module_tensor(learner->module, name->text)));
    }
    const List *parameters = op_module_parameters(learner->module);
    bool trains_module = !learner->optimizer;
    for (int64_t group = 0; learner->optimizer && group < learner->optimizer->group_count;
         group++) {
        const List *trained = learner->optimizer->groups[group].parameters;
        for (int64_t i = 0; !failed() && i < trained->count; i++) {
            if (list_contains(parameters, trained->at[i]))
                trains_module = true;
            else
                value_set(others, text_format("%" PRId64, others->length),
                          value_tensor(WK_VALUE_TENSOR, trained->at[i]));
        }
    }
    if (!trains_module && list_tensors(parameters).count > 0)
        fail(WK_ERROR_VALUE, "the optimizer has none of the model's parameters; was it made for "
                             "another model?");
    value_set(listed, "model", model);
    value_set(listed, "others", others);
    return listed;
}

/* A place in the walk over a dict of dicts of tensors, which it checks. Start with just `root`. */
typedef struct Walk {
    const Value *root;
    int64_t section, next;
    Value *section_name, *name;
    Tensor *tensor;
} Walk;

static bool check_listing(bool is_sound)
{
    if (!is_sound)
        fail(WK_ERROR_VALUE, "the model's tensors must be in a dict of dicts, with text for keys");
    return !failed();
}

static bool advance(Walk *walk)
{
    for (; check_listing(value_is_dict(walk->root)) && walk->section < walk->root->length;
         walk->section++, walk->next = 0) {
        const Value *section = value_at(walk->root, walk->section);
        if (!check_listing(value_is_dict(section)) || walk->next == section->length)
            continue;
        const Value *item = value_at(section, walk->next);
        walk->section_name = value_key_at(walk->root, walk->section);
        walk->name = value_key_at(section, walk->next++);
        if (!check_listing(value_is(walk->section_name, WK_VALUE_TEXT) &&
                           value_is(walk->name, WK_VALUE_TEXT) && value_is_tensor(item)))
            return false;
        walk->tensor = item->tensor;
        return true;
    }
    return false;
}

/* What `root` has at the place of `walk`, or NULL. */
static Tensor *counterpart(const Value *root, const Walk *walk)
{
    const Value *section = value_is_dict(root) ? value_find(root, walk->section_name) : NULL;
    const Value *item = value_is_dict(section) ? value_find(section, walk->name) : NULL;
    return value_is_tensor(item) ? item->tensor : NULL;
}

static void put_counterpart(Value *root, const Walk *walk, Tensor *tensor)
{
    Value *section = failed() ? NULL : value_find(root, walk->section_name);
    if (!section)
        value_put(root, walk->section_name, section = value_new(WK_VALUE_DICT));
    value_put(section, walk->name, value_tensor(WK_VALUE_TENSOR, tensor));
}

Value *learner_list(Trainer *trainer)
{
    Learner *learner = &trainer->learner;
    const Value *given = callback_wants(learner->host, WK_EVENT_LIST_TENSORS)
                             ? trainer_ask(trainer, learner->host, WK_EVENT_LIST_TENSORS)
                             : list_own(learner);
    Value *listed = value_new(WK_VALUE_DICT);
    List *tensors = list_new();
    for (Walk walk = {given}; advance(&walk);) {
        put_counterpart(listed, &walk, walk.tensor);
        if (!list_contains(tensors, walk.tensor))
            list_append(tensors, walk.tensor);
        if (!learner->dtype && dtype_is_float(walk.tensor->dtype))
            learner->dtype = walk.tensor->dtype;
    }
    if (failed())
        return NULL;
    object_assign(&learner->tensors, tensors);
    return listed;
}

static Tensor *copy_to(Tensor *tensor, Device *device)
{
    return op_to(tensor_alias(tensor), device, 0, true);
}

Value *learner_copy(Trainer *trainer)
{
    Value *copies = value_new(WK_VALUE_DICT);
    for (Walk walk = {learner_list(trainer)}; advance(&walk);)
        put_counterpart(copies, &walk, copy_to(walk.tensor, &cpu_device));
    return copies;
}

void learner_check_saved(const Value *listed, const Value *saved)
{
    for (Walk walk = {listed}; advance(&walk);) {
        const Tensor *own = walk.tensor, *other = counterpart(saved, &walk);
        if (!other)
            fail(WK_ERROR_VALUE, "it lacks \"%s\"", walk.name->text);
        else if (other->dtype != own->dtype || !ints_equal(shape_of(other), shape_of(own)))
            fail(WK_ERROR_VALUE, "its \"%s\" is %s %s, where this model's is %s %s",
                 walk.name->text, DTYPE_TEXT(other), SHAPE_TEXT(other), DTYPE_TEXT(own),
                 SHAPE_TEXT(own));
    }
    for (Walk walk = {saved}; advance(&walk);) {
        if (!counterpart(listed, &walk))
            fail(WK_ERROR_VALUE, "it has \"%s\", which this model lacks", walk.name->text);
    }
}

static void drop_gradients(const Learner *learner)
{
    op_zero_grad(list_tensors(object_hold(learner->tensors)), true);
}

static void place_class_weights(Learner *learner, Device *device)
{
    Tensor *weights = learner->class_weights;
    if (weights)
        object_assign(&learner->placed_weights, op_to(weights, device, learner->dtype, false));
}

void learner_load(Trainer *trainer, const Value *saved, bool are_lost)
{
    const Value *listed = learner_list(trainer);
    learner_check_saved(listed, saved);
    drop_gradients(&trainer->learner);
    for (Walk walk = {listed}; advance(&walk);) {
        int64_t mark = temporaries_mark();
        if (are_lost)
            set_data(walk.tensor, copy_to(counterpart(saved, &walk), trainer->device));
        else
            tensor_copy(walk.tensor, counterpart(saved, &walk));
        temporaries_release(mark);
    }
    place_class_weights(&trainer->learner, trainer->device);
}

/* All are copied before any moves, so that running out of memory leaves the model in one place. */
void learner_move(Trainer *trainer)
{
    Device *device = trainer->device;
    learner_list(trainer);
    drop_gradients(&trainer->learner);
    Tensors tensors = list_tensors(object_hold(trainer->learner.tensors));
    List *moved = list_new();
    for (int64_t i = 0; i < tensors.count; i++)
        list_append(moved,
                    device_of(tensors.at[i]) == device ? NULL : copy_to(tensors.at[i], device));
    for (int64_t i = 0; i < tensors.count && !failed(); i++) {
        if (moved->at[i])
            set_data(tensors.at[i], moved->at[i]);
    }
    place_class_weights(&trainer->learner, device);
    callback_call(trainer->learner.host, trainer, WK_EVENT_MOVED);
}

void learner_set_mode(Trainer *trainer)
{
    const Learner *learner = &trainer->learner;
    if (!callback_call(learner->host, trainer, WK_EVENT_SET_MODE) && learner->module)
        op_module_train(learner->module, trainer->phase == WK_PHASE_TRAIN);
}

void learner_forward(Trainer *trainer)
{
    const Learner *learner = &trainer->learner;
    if (!callback_call(learner->host, trainer, WK_EVENT_FORWARD) && !failed())
        slot_set(
            trainer, WK_SLOT_OUTPUTS,
            list_tensors(op_forward_all(learner->module, slot_tensors(trainer, WK_SLOT_INPUTS))));
}

static Tensor *built_in_loss(const Learner *learner, Tensor *output, Tensor *target)
{
    int reduction = learner->given.loss_is_sum ? WK_REDUCTION_SUM : WK_REDUCTION_MEAN;
    int64_t ignored = ignored_class(learner);
    output = autocast(output, true);
    switch (learner->given.loss) {
    case WK_LOSS_CROSS_ENTROPY:
        return op_cross_entropy(output, classes_of(learner, target), learner->placed_weights,
                                ignored, reduction, 0);
    case WK_LOSS_NLL:
        return op_nll_loss(output, classes_of(learner, target), learner->placed_weights, ignored,
                           reduction);
    case WK_LOSS_MSE:
        return op_mse_loss(output, target, reduction, NULL);
    case WK_LOSS_L1:
        return op_l1_loss(output, target, reduction, NULL);
    case WK_LOSS_BCE:
        return op_binary_cross_entropy(output, target, NULL, reduction);
    default:
        return op_binary_cross_entropy_with_logits(output, target, NULL, reduction, NULL);
    }
}

void learner_compute_loss(Trainer *trainer)
{
    const Learner *learner = &trainer->learner;
    Tensor *output, *target;
    if (!callback_call(learner->host, trainer, WK_EVENT_LOSS) &&
        take_output_and_target(trainer, "the loss", &output, &target))
        slot_set(trainer, WK_SLOT_LOSS, TENSORS(built_in_loss(learner, output, target)));
}

void learner_update(Trainer *trainer)
{
    const Learner *learner = &trainer->learner;
    if (!callback_call(learner->host, trainer, WK_EVENT_UPDATE) && !failed())
        op_optimizer_step(learner->optimizer);
    drop_gradients(learner);
}

void learner_set_rate(Trainer *trainer)
{
    const Learner *learner = &trainer->learner;
    if (!callback_call(learner->host, trainer, WK_EVENT_SET_RATE) && !failed())
        op_optimizer_set(learner->optimizer, "lr", trainer->rate, NO_INT);
}
