/* Writing a tree of values as a pickle, from a stack of tasks in place of recursion. */
#include <stdio.h>
#include <string.h>

#include "autograd/tape.h"
#include "base/memory.h"
#include "io/pickle.h"
#include "io/pickle_code.h"
#include "io/pickle_globals.h"
#include "tensor/value_walk.h"

typedef struct Task {
    enum { WRITE_VALUE, WRITE_OPCODE, REMEMBER } action;
    Opcode opcode;
    Value *value;
} Task;

/* A value that the walk has met has as its note its place in the memo. Until it has one, the note
 * is minus 1 minus the size that the memo had when the value was begun. */
typedef struct Writer {
    Output *output;
    List *storages;
    int64_t *storage_keys; /* by a storage's id: its position in that list plus 1, or 0 */
    int64_t key_capacity;
    Task *tasks;
    int64_t task_count, task_capacity;
    int64_t walk, memo_count;
} Writer;

/* Tasks are done in the reverse of the order in which they are planned. */
static void plan(Writer *writer, Task task)
{
    if (!failed() &&
        memory_grow(&writer->tasks, &writer->task_capacity, writer->task_count + 1, sizeof task))
        writer->tasks[writer->task_count++] = task;
}

static void plan_opcode(Writer *writer, Opcode opcode)
{
    plan(writer, (Task){WRITE_OPCODE, .opcode = opcode});
}

static void plan_value(Writer *writer, Value *value)
{
    plan(writer, (Task){WRITE_VALUE, .value = value});
}

/* Plans a mark, the container's slots from `first` on, and an opcode that takes them. */
static void plan_slots(Writer *writer, const Value *container, int64_t first, Opcode opcode)
{
    plan_opcode(writer, opcode);
    for (int64_t i = value_slot_count(container) - 1; i >= first; i--)
        plan_value(writer, container->items[i]);
    plan_opcode(writer, OP_MARK);
}

/* Plain values */

static void put(Writer *writer, Opcode opcode)
{
    output_write_number(writer->output, opcode, 1);
}

static void put_number(Writer *writer, Opcode opcode, int64_t number, int size)
{
    put(writer, opcode);
    output_write_number(writer->output, (uint64_t)number, size);
}

static void put_int(Writer *writer, int64_t number)
{
    if (number == (uint8_t)number) {
        put_number(writer, OP_BININT1, number, 1);
    } else if (number == (int32_t)number) {
        put_number(writer, OP_BININT, number, 4);
    } else {
        put_number(writer, OP_LONG1, sizeof number, 1);
        output_write(writer->output, &number, sizeof number);
    }
}

static void put_length(Writer *writer, Opcode opcode, int64_t length)
{
    if (length > INT32_MAX)
        fail(WK_ERROR_VALUE,
             "a string needs %" PRId64 " bytes, and the format's limit is 2 GB; "
             "save it as a tensor of uint8",
             length);
    put_number(writer, opcode, length, 4);
}

static void put_string(Writer *writer, Opcode opcode, const char *text, int64_t length)
{
    put_length(writer, opcode, length);
    output_write(writer->output, text, length);
}

static void put_text(Writer *writer, const char *text)
{
    put_string(writer, OP_BINUNICODE, text, (int64_t)strlen(text));
}

static void put_big_int(Writer *writer, const Value *value)
{
    if (value->length > UINT8_MAX)
        put_length(writer, OP_LONG4, value->length);
    else
        put_number(writer, OP_LONG1, value->length, 1);
    output_write(writer->output, value->text, value->length);
}

static void put_global(Writer *writer, const char *name)
{
    const char *colon = strchr(name, ':');
    if (!colon || strchr(name, '\n') || strlen(name) >= LONGEST_GLOBAL) {
        fail(WK_ERROR_VALUE, "the global \"%.80s\" must be a short \"module:name\"", name);
        return;
    }
    put(writer, OP_GLOBAL);
    output_write(writer->output, name, colon - name);
    output_write(writer->output, "\n", 1);
    output_write(writer->output, colon + 1, (int64_t)strlen(colon + 1));
    output_write(writer->output, "\n", 1);
}

/* Protocol 2 has no bytes, so each is written as the character of that number. */
static void put_bytes(Writer *writer, const Value *value)
{
    const uint8_t *bytes = (const uint8_t *)value->text;
    int64_t length = value->length;
    for (int64_t i = 0; i < value->length; i++)
        length += bytes[i] >= 0x80;
    put_global(writer, "_codecs:encode");
    put_length(writer, OP_BINUNICODE, length);
    for (int64_t i = 0; i < value->length && !failed(); i++) {
        uint8_t pair[] = {0xC0 | bytes[i] >> 6, 0x80 | (bytes[i] & 0x3F)};
        output_write(writer->output, bytes[i] < 0x80 ? &bytes[i] : pair, bytes[i] < 0x80 ? 1 : 2);
    }
    put_text(writer, "latin1");
    put(writer, OP_TUPLE2);
    put(writer, OP_REDUCE);
}

static void put_empty_ordered_dict(Writer *writer)
{
    put_global(writer, "collections:OrderedDict");
    put(writer, OP_EMPTY_TUPLE);
    put(writer, OP_REDUCE);
}

/* Tensors */

static void put_dtype(Writer *writer, DType dtype)
{
    char name[32];
    snprintf(name, sizeof name, "torch:%s", dtype_name(dtype));
    put_global(writer, name);
}

static void put_ints(Writer *writer, Ints numbers)
{
    put(writer, OP_MARK);
    for (int64_t i = 0; i < numbers.count; i++)
        put_int(writer, numbers.at[i]);
    put(writer, OP_TUPLE);
}

/* The position in `storages` of the storage of `tensor`, or -1 after failing. In the file a storage
 * has the dtype of the first tensor that views it, if its size allows. */
static int64_t storage_key(Writer *writer, const Tensor *tensor)
{
    Storage *storage = tensor->storage;
    if (!memory_grow(&writer->storage_keys, &writer->key_capacity, (int64_t)storage->id + 1,
                     sizeof(int64_t)))
        return -1;
    int64_t *key = &writer->storage_keys[storage->id];
    if (*key == 0) {
        DType dtype = storage->bytes % dtype_size(tensor->dtype) ? WK_UINT8 : tensor->dtype;
        Tensor *whole = tensor_over(storage, dtype, INTS(storage->bytes / dtype_size(dtype)),
                                    (int64_t[]){1}, 0);
        list_append(writer->storages, whole);
        *key = writer->storages->count;
    }
    return failed() ? -1 : *key - 1;
}

static void put_storage(Writer *writer, int64_t key)
{
    const Tensor *whole = writer->storages->at[key];
    char name[24];
    snprintf(name, sizeof name, "%" PRId64, key);
    put(writer, OP_MARK);
    put_text(writer, "storage");
    put_global(writer, storage_classes[whole->dtype]);
    put_text(writer, name);
    put_text(writer, device_of(whole)->name);
    put_int(writer, whole->numel);
    put(writer, OP_TUPLE);
    put(writer, OP_BINPERSID);
}

/* Writes a rebuilding function and its arguments, with `class` between them if that is not NULL. */
static void put_tensor_recipe(Writer *writer, const Tensor *tensor, bool is_tracked,
                              const char *class)
{
    if (!pickle_may_repeat(tensor))
        fail(WK_ERROR_VALUE,
             "a view of shape %s repeats its storage more than a file may; save the tensor that "
             "was expanded",
             SHAPE_TEXT(tensor));
    int64_t key = storage_key(writer, tensor);
    if (key < 0)
        return;
    bool has_own_dtype = tensor->dtype != writer->storages->at[key]->dtype;
    put_global(writer, has_own_dtype ? "torch._utils:_rebuild_tensor_v3"
                                     : "torch._utils:_rebuild_tensor_v2");
    if (class)
        put_global(writer, class);
    put(writer, OP_MARK);
    put_storage(writer, key);
    put_int(writer, tensor->offset);
    put_ints(writer, shape_of(tensor));
    put_ints(writer, strides_of(tensor));
    put(writer, is_tracked ? OP_NEWTRUE : OP_NEWFALSE);
    put_empty_ordered_dict(writer); /* hooks, which are never saved */
    if (has_own_dtype)
        put_dtype(writer, tensor->dtype);
    put(writer, OP_TUPLE);
}

static void write_tensor(Writer *writer, Value *value)
{
    bool is_tracked = requires_grad(value->tensor);
    plan_opcode(writer, OP_REDUCE);
    if (value->kind == WK_VALUE_TENSOR && !value->attributes) {
        put_tensor_recipe(writer, value->tensor, is_tracked, NULL);
        return;
    }
    plan_opcode(writer, OP_TUPLE);
    if (value->attributes)
        plan_value(writer, value->attributes);
    put_global(writer, value->kind == WK_VALUE_TENSOR ? "torch._tensor:_rebuild_from_type_v2"
                       : value->attributes            ? "torch._utils:_rebuild_parameter_with_state"
                                                      : "torch._utils:_rebuild_parameter");
    put(writer, OP_MARK);
    if (value->kind == WK_VALUE_TENSOR) {
        put_tensor_recipe(writer, value->tensor, is_tracked, "torch:Tensor");
        return;
    }
    put_tensor_recipe(writer, value->tensor, false, NULL);
    put(writer, OP_REDUCE);
    put(writer, is_tracked ? OP_NEWTRUE : OP_NEWFALSE);
    put_empty_ordered_dict(writer);
}

/* Containers */

/* The object's part if it has one that is not none, or NULL. */
static Value *part_of(const Value *object, int part)
{
    Value *value = part < object->length ? value_at(object, part) : NULL;
    return value_is(value, WK_VALUE_NONE) ? NULL : value;
}

/* Plans what makes a value whole once it exists and is in the memo. Any of these may be NULL. */
static void plan_contents(Writer *writer, const Value *items, const Value *entries, Value *state)
{
    if (state) {
        plan_opcode(writer, OP_BUILD);
        plan_value(writer, state);
    }
    if (entries && entries->length > 0)
        plan_slots(writer, entries, 0, OP_SETITEMS);
    if (items && items->length > 0)
        plan_slots(writer, items, 0, OP_APPENDS);
}

static void write_object(Writer *writer, Value *object)
{
    Value *callable = part_of(object, PART_CALLABLE), *arguments = part_of(object, PART_ARGUMENTS);
    const Value *items = part_of(object, PART_ITEMS), *entries = part_of(object, PART_ENTRIES);
    if (!callable || !value_is(arguments, WK_VALUE_TUPLE) || object->length > PART_COUNT ||
        (items && items->kind != WK_VALUE_LIST) || (entries && !value_is_dict(entries))) {
        fail(WK_ERROR_TYPE, "an object needs a callable and a tuple, and may have a state, a list "
                            "and a dict after them");
        return;
    }
    plan_contents(writer, items, entries, part_of(object, PART_STATE));
    plan(writer, (Task){REMEMBER, .value = object});
    if (value_equals(callable, WK_VALUE_GLOBAL, NEW_OBJECT) && arguments->length > 0) {
        plan_opcode(writer, OP_NEWOBJ);
        plan_slots(writer, arguments, 1, OP_TUPLE);
        plan_value(writer, value_at(arguments, 0));
    } else {
        plan_opcode(writer, OP_REDUCE);
        plan_slots(writer, arguments, 0, OP_TUPLE);
        plan_value(writer, callable);
    }
}

/* Writes a value of a kind that has an identity, and so goes into the memo. */
static void write_first_time(Writer *writer, Value *value)
{
    if (value->kind == WK_VALUE_OBJECT) {
        write_object(writer, value);
        return;
    }
    if (value_is_dict(value))
        plan_contents(writer, NULL, value, value->attributes);
    else if (value->kind == WK_VALUE_LIST)
        plan_contents(writer, value, NULL, NULL);
    plan(writer, (Task){REMEMBER, .value = value});

    switch (value->kind) {
    case WK_VALUE_TENSOR:
    case WK_VALUE_PARAMETER:
        write_tensor(writer, value);
        break;
    case WK_VALUE_TEXT:
        put_string(writer, OP_BINUNICODE, value->text, value->length);
        break;
    case WK_VALUE_BYTES:
        put_bytes(writer, value);
        break;
    case WK_VALUE_BIG_INT:
        put_big_int(writer, value);
        break;
    case WK_VALUE_GLOBAL:
        put_global(writer, value->text);
        break;
    case WK_VALUE_DEVICE:
        put_global(writer, "torch:device");
        put_text(writer, value->text);
        put(writer, OP_TUPLE1);
        put(writer, OP_REDUCE);
        break;
    case WK_VALUE_SIZE:
        put_global(writer, "torch:Size");
        plan_opcode(writer, OP_REDUCE);
        plan_opcode(writer, OP_TUPLE1);
        plan_slots(writer, value, 0, OP_TUPLE);
        break;
    case WK_VALUE_TUPLE:
        plan_slots(writer, value, 0, OP_TUPLE);
        break;
    case WK_VALUE_ORDERED_DICT:
        put_empty_ordered_dict(writer);
        break;
    default:
        put(writer, value->kind == WK_VALUE_LIST ? OP_EMPTY_LIST : OP_EMPTY_DICT);
    }
}

/* A tuple that is met again before it exists is begun anew, as Python does. That ends if something
 * on the way back to it has gone into the memo. */
static void write_shared(Writer *writer, Value *value)
{
    bool was_met = value->walk == writer->walk;
    if (was_met && value->note >= 0) {
        put_number(writer, OP_LONG_BINGET, value->note, 4);
    } else if (was_met &&
               (value->kind != WK_VALUE_TUPLE || value->note == -1 - writer->memo_count)) {
        fail(WK_ERROR_VALUE,
             "%s is among the things that it is made from, so it could never be "
             "loaded",
             value_kind_name(value));
    } else {
        value->walk = writer->walk;
        value->note = -1 - writer->memo_count;
        write_first_time(writer, value);
    }
}

static void write_value(Writer *writer, Value *value)
{
    switch (value->kind) {
    case WK_VALUE_NONE:
        put(writer, OP_NONE);
        break;
    case WK_VALUE_BOOL:
        put(writer, value->integer ? OP_NEWTRUE : OP_NEWFALSE);
        break;
    case WK_VALUE_INT:
        put_int(writer, value->integer);
        break;
    case WK_VALUE_REAL:
        put_number(writer, OP_BINFLOAT, (int64_t)big_endian(&value->real, 8), 8);
        break;
    case WK_VALUE_DTYPE:
        put_dtype(writer, (DType)value->integer);
        break;
    case WK_VALUE_REFERENCE:
        plan_value(writer, value_target(value));
        break;
    default:
        write_shared(writer, value);
    }
}

/* If a tuple was completed while it was being written, that one counts. */
static void remember(Writer *writer, Value *value)
{
    if (value->note >= 0) {
        put(writer, OP_POP);
        put_number(writer, OP_LONG_BINGET, value->note, 4);
    } else {
        value->note = writer->memo_count++;
        put_number(writer, OP_LONG_BINPUT, value->note, 4);
    }
}

void pickle_write(Output *output, Value *root, List *storages)
{
    int64_t levels = value_untangle(root, value_begin_walk());
    if (levels > MOST_LEVELS)
        fail(WK_ERROR_VALUE, "the value has %" PRId64 " levels of nesting, and the limit is %d",
             levels, MOST_LEVELS);
    Writer writer = {output, storages, .walk = value_begin_walk()};
    put_number(&writer, OP_PROTO, 2, 1);
    plan_value(&writer, root);
    while (writer.task_count > 0 && !failed()) {
        Task task = writer.tasks[--writer.task_count];
        if (task.action == WRITE_VALUE)
            write_value(&writer, task.value);
        else if (task.action == WRITE_OPCODE)
            put(&writer, task.opcode);
        else
            remember(&writer, task.value);
    }
    put(&writer, OP_STOP);
    int64_t unfolded = value_count_unfolded(root, value_begin_walk());
    if (!failed() && !pickle_may_unfold(output->size, unfolded))
        fail(WK_ERROR_VALUE,
             "the value shares its parts over and over, so that it unfolds to %" PRId64
             " values, and could not be loaded; save it in a flatter form",
             unfolded);
    memory_free(writer.tasks);
    memory_free(writer.storage_keys);
}
