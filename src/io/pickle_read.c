/* Pickle's stack machine, for the binary protocols up to 5. It builds values and calls nothing. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "io/pickle.h"
#include "io/pickle_code.h"
#include "io/pickle_globals.h"
#include "tensor/value_walk.h"

/* A call may copy its arguments and a dict reads its keys, and a short pickle can use the same long
 * ones again and again. It may have this many items and bytes handled for each byte that it has. */
enum { WORK_PER_BYTE = 16, KEY_BYTES_PER_WORK = 8 };

/* The call holds every value, so these stacks do not. */
typedef struct Machine {
    Input *input;
    Resolver *resolve;
    void *context;
    Stack stack;   /* NULL is a mark */
    Stack changed; /* what was filled after it was made, and so may be part of a cycle */
    Value **memo;
    int64_t memo_count, memo_capacity;
    int64_t work;
} Machine;

static void *fail_machine(const Machine *machine, const char *what)
{
    return fail_pickle(machine->input, what);
}

static void count_work(Machine *machine, int64_t work)
{
    machine->work += work;
    if (!failed() && machine->work > WORK_PER_BYTE * machine->input->position)
        fail_input(machine->input, "expands to far more than its size: it uses the same long "
                                   "arguments or keys again and again");
}

static void count_key(Machine *machine, const Value *key)
{
    count_work(machine, value_is(key, WK_VALUE_TEXT) ? key->length / KEY_BYTES_PER_WORK : 0);
}

static void push_onto(Stack *stack, Value *value)
{
    if (!failed() && stack_reserve(stack))
        stack->items[stack->count++].object = (Object *)value;
}

static Value *item_at(const Stack *stack, int64_t index)
{
    return (Value *)stack->items[index].object;
}

/* The value just below `end` on the stack, or NULL after failing. */
static Value *below(const Machine *machine, int64_t end)
{
    Value *value = end > 0 && !failed() ? item_at(&machine->stack, end - 1) : NULL;
    return value ? value : fail_machine(machine, "uses a value that is not there");
}

static Value *pop(Machine *machine)
{
    Value *value = below(machine, machine->stack.count);
    machine->stack.count -= value != NULL;
    return value;
}

static Value *pop_kind(Machine *machine, ValueKind kind)
{
    Value *value = pop(machine);
    return value_is(value, kind) ? value : fail_machine(machine, "has a value of the wrong kind");
}

/* Pops `count` values, or all down to a mark, as a tuple. */
static Value *pop_tuple(Machine *machine, int64_t count)
{
    Stack *stack = &machine->stack;
    int64_t first = stack->count;
    while (first > 0 && stack->count - first != count && item_at(stack, first - 1))
        first--;
    if (count == TO_MARK ? first == 0 : stack->count - first != count)
        return fail_machine(machine, "uses a value or mark that is not there");
    Value *tuple = value_new(WK_VALUE_TUPLE);
    for (int64_t i = first; i < stack->count; i++)
        value_append(tuple, item_at(stack, i));
    stack->count = first - (count == TO_MARK);
    return failed() ? NULL : tuple;
}

static Value *tuple_of(Value *item)
{
    Value *tuple = value_new(WK_VALUE_TUPLE);
    value_append(tuple, item);
    return tuple;
}

/* Plain values */

static Value *read_string(Machine *machine, ValueKind kind, int64_t length)
{
    Value *string = value_string(kind, NULL, length);
    return string && input_read(machine->input, string->text, length) ? string : NULL;
}

static Value *read_long(Machine *machine, int64_t length)
{
    Value *big = read_string(machine, WK_VALUE_BIG_INT, length);
    if (!big || big->length > 8)
        return big;
    int64_t number = big->length > 0 && big->text[big->length - 1] & 0x80 ? -1 : 0;
    memcpy(&number, big->text, (size_t)big->length);
    return value_integer(WK_VALUE_INT, number);
}

static Value *real_from(int64_t swapped_bits)
{
    uint64_t bits = big_endian(&swapped_bits, sizeof swapped_bits);
    double number;
    memcpy(&number, &bits, sizeof number);
    return value_real(number);
}

static Value *read_global(Machine *machine)
{
    char name[LONGEST_GLOBAL];
    return pickle_read_name(machine->input, name) ? pickle_global(name) : NULL;
}

static Value *pop_global(Machine *machine)
{
    const Value *member = pop_kind(machine, WK_VALUE_TEXT),
                *module = pop_kind(machine, WK_VALUE_TEXT);
    char name[LONGEST_GLOBAL];
    if (!member || !module ||
        snprintf(name, sizeof name, "%s:%s", module->text, member->text) >= LONGEST_GLOBAL)
        return fail_machine(machine, "names a global that is too long");
    return pickle_global(name);
}

/* The memo */

/* Each entry costs the pickle a byte at least, which bounds the memo. */
static void remember(Machine *machine, int64_t index)
{
    Value *value = below(machine, machine->stack.count);
    if (index > machine->input->position + UINT8_MAX)
        fail_machine(machine, "has a memo with gaps");
    if (failed() ||
        !memory_grow(&machine->memo, &machine->memo_capacity, index + 1, sizeof(Value *)))
        return;
    machine->memo_count += !machine->memo[index];
    machine->memo[index] = value;
}

static Value *recall(const Machine *machine, int64_t index)
{
    Value *value = index < machine->memo_capacity ? machine->memo[index] : NULL;
    return value ? value : fail_machine(machine, "recalls a value that it never had");
}

/* Calls */

static Value *call(Machine *machine, Value *callable, Value *arguments)
{
    Value *result = failed() ? NULL : pickle_call(machine->input, callable, arguments);
    count_work(machine, result ? arguments->length + result->length : 0);
    for (int64_t i = 0; value_is_dict(result) && i < result->length; i++)
        count_key(machine, value_key_at(result, i));
    return result;
}

static Value *reduce(Machine *machine)
{
    Value *arguments = pop_kind(machine, WK_VALUE_TUPLE);
    return call(machine, pop(machine), arguments);
}

static Value *new_object(Machine *machine)
{
    const Value *rest = pop_kind(machine, WK_VALUE_TUPLE);
    Value *arguments = tuple_of(pop(machine));
    for (int64_t i = 0; rest && i < rest->length; i++)
        value_append(arguments, value_at(rest, i));
    return call(machine, pickle_global(NEW_OBJECT), arguments);
}

/* Later protocols have opcodes for what protocol 2 writes as a call of `type`. */
static Value *builtin(Machine *machine, const char *type, Value *contents)
{
    return call(machine, pickle_global(type), tuple_of(contents));
}

/* Python pops what it wrote twice in a cycle. Popping an object that is nowhere else means that a
 * call was made for its effect, which the tree would lose. */
static void discard(Machine *machine)
{
    const Value *value = pop(machine);
    if (value_is(value, WK_VALUE_OBJECT) && !value->is_placed)
        fail_unsupported(machine->input, "has an object with a state setter, or one whose "
                                         "constructor's arguments contain it");
}

/* Filling containers */

/* The top of the stack, which is about to change. */
static Value *begin_change(Machine *machine)
{
    Value *target = below(machine, machine->stack.count);
    push_onto(&machine->changed, target);
    return failed() ? NULL : target;
}

/* The top of the stack, or if that is an object, the container that is one of its parts. */
static Value *container_to_fill(Machine *machine, int part, ValueKind kind)
{
    Value *target = begin_change(machine);
    if (!value_is(target, WK_VALUE_OBJECT))
        return target;
    if (value_is(value_at(target, part), WK_VALUE_NONE))
        value_replace(target, part, value_new(kind));
    return value_at(target, part);
}

static void extend(Machine *machine, Value *list, const Value *items)
{
    if (!value_is(list, WK_VALUE_LIST))
        fail_machine(machine, "appends to what is not a list");
    for (int64_t i = 0; !failed() && i < items->length; i++)
        value_append(list, value_at(items, i));
}

static void append_items(Machine *machine, int64_t count)
{
    const Value *items = pop_tuple(machine, count);
    extend(machine, container_to_fill(machine, PART_ITEMS, WK_VALUE_LIST), items);
}

static void add_to_set(Machine *machine)
{
    const Value *items = pop_tuple(machine, TO_MARK), *set = below(machine, machine->stack.count);
    const Value *arguments = value_is(set, WK_VALUE_OBJECT) ? value_at(set, PART_ARGUMENTS) : NULL;
    Value *list = arguments && arguments->length == 1 ? value_at(arguments, 0) : NULL;
    push_onto(&machine->changed, list ? list : fail_machine(machine, "adds to what is not a set"));
    extend(machine, list, items);
}

static void set_items(Machine *machine, int64_t count)
{
    const Value *items = pop_tuple(machine, count);
    Value *dict = container_to_fill(machine, PART_ENTRIES, WK_VALUE_DICT);
    if (!items || !value_is_dict(dict) || items->length % 2 != 0)
        fail_machine(machine, "sets entries of what is not a dict, or without their items");
    for (int64_t i = 0; !failed() && i < items->length; i += 2) {
        count_key(machine, value_at(items, i));
        value_put(dict, value_at(items, i), value_at(items, i + 1));
    }
}

static void build(Machine *machine)
{
    Value *state = pop(machine), *target = begin_change(machine);
    if (value_is(target, WK_VALUE_OBJECT) && value_is(value_at(target, PART_STATE), WK_VALUE_NONE))
        value_replace(target, PART_STATE, state);
    else if (value_is(target, WK_VALUE_ORDERED_DICT) && value_is_dict(state) && !target->attributes)
        value_set_attributes(target, state);
    else
        fail_machine(machine, "gives a state to what cannot take one");
}

/* Running */

/* Carries out an instruction that pushes a value, and gives that value. */
static Value *make_value(Machine *machine, Instruction next)
{
    switch (next.opcode) {
    case OP_NONE:
        return value_new(WK_VALUE_NONE);
    case OP_NEWTRUE:
    case OP_NEWFALSE:
        return value_integer(WK_VALUE_BOOL, next.opcode == OP_NEWTRUE);
    case OP_BININT1:
    case OP_BININT2:
    case OP_BININT:
        return value_integer(WK_VALUE_INT, (int32_t)next.number);
    case OP_LONG1:
    case OP_LONG4:
        return read_long(machine, next.number);
    case OP_BINFLOAT:
        return real_from(next.number);
    case OP_SHORT_BINSTRING:
    case OP_SHORT_BINUNICODE:
    case OP_BINSTRING:
    case OP_BINUNICODE:
    case OP_BINUNICODE8:
        return read_string(machine, WK_VALUE_TEXT, next.number);
    case OP_SHORT_BINBYTES:
    case OP_BINBYTES:
    case OP_BINBYTES8:
        return read_string(machine, WK_VALUE_BYTES, next.number);
    case OP_BYTEARRAY8:
        return builtin(machine, "builtins:bytearray",
                       read_string(machine, WK_VALUE_BYTES, next.number));
    case OP_EMPTY_LIST:
        return value_new(WK_VALUE_LIST);
    case OP_EMPTY_DICT:
        return value_new(WK_VALUE_DICT);
    case OP_EMPTY_SET:
        return builtin(machine, "builtins:set", value_new(WK_VALUE_LIST));
    case OP_FROZENSET:
        return builtin(machine, "builtins:frozenset", pop_tuple(machine, next.operands));
    case OP_BINGET:
    case OP_LONG_BINGET:
        return recall(machine, next.number);
    case OP_GLOBAL:
        return read_global(machine);
    case OP_STACK_GLOBAL:
        return pop_global(machine);
    case OP_REDUCE:
        return reduce(machine);
    case OP_NEWOBJ:
        return new_object(machine);
    case OP_NEWOBJ_EX:
        return call(machine, pickle_global(NEW_OBJECT_WITH_KEYWORDS),
                    pop_tuple(machine, next.operands));
    case OP_BINPERSID: {
        const Value *id = pop_kind(machine, WK_VALUE_TUPLE);
        return id && machine->resolve ? machine->resolve(machine->context, id)
                                      : fail_machine(machine, "names a storage where none belongs");
    }
    default: /* the five that make a tuple */
        return pop_tuple(machine, next.operands);
    }
}

static void step(Machine *machine, Instruction next)
{
    switch (next.opcode) {
    case OP_PROTO:
    case OP_FRAME:
        break;
    case OP_MARK:
        push_onto(&machine->stack, NULL);
        break;
    case OP_POP:
        discard(machine);
        break;
    case OP_POP_MARK:
        pop_tuple(machine, next.operands);
        break;
    case OP_BINPUT:
    case OP_LONG_BINPUT:
        remember(machine, next.number);
        break;
    case OP_MEMOIZE:
        remember(machine, machine->memo_count);
        break;
    case OP_APPEND:
    case OP_APPENDS:
        append_items(machine, next.operands);
        break;
    case OP_SETITEM:
    case OP_SETITEMS:
        set_items(machine, next.operands);
        break;
    case OP_ADDITEMS:
        add_to_set(machine);
        break;
    case OP_BUILD:
        build(machine);
        break;
    default:
        push_onto(&machine->stack, make_value(machine, next));
    }
}

/* Counted references cannot free a cycle. Those in the tree get a WK_VALUE_REFERENCE, and those
 * that are left over are emptied. */
static void finish_tree(const Machine *machine, Value *root)
{
    const Input *input = machine->input;
    if (value_untangle(root, value_begin_walk()) > MOST_LEVELS)
        fail_limit(input, "levels of nesting", MOST_LEVELS);
    int64_t walk = value_begin_walk();
    if (!pickle_may_unfold(input->position, value_count_unfolded(root, walk)))
        fail_input(input, "expands to far more than its size: it shares its values over and over");
    for (int64_t i = 0; i < machine->changed.count; i++) {
        Value *value = item_at(&machine->changed, i);
        if (failed() || value->walk != walk)
            value_empty(value);
    }
}

Value *pickle_read(Input *input, Resolver *resolve, void *context)
{
    if (failed())
        return NULL;
    pickle_check_nesting(input);
    Machine machine = {input, resolve, context};
    for (Instruction next; (next = pickle_next(input)).opcode != OP_STOP;)
        step(&machine, next);
    Value *root = pop(&machine);
    if (machine.stack.count > 0)
        fail_machine(&machine, "stops before it is complete");
    finish_tree(&machine, root);
    memory_free(machine.stack.items);
    memory_free(machine.changed.items);
    memory_free(machine.memo);
    return failed() ? NULL : root;
}
