/* Decoding instructions, and following how they nest. */
#include "io/pickle_code.h"

#include "base/memory.h"
#include "io/pickle.h"

/* What becomes of an instruction's operands. */
typedef enum Effect {
    UNKNOWN,
    DROPS,
    MARKS,
    MAKES,        /* they go into a new value */
    MAKES_STRING, /* from the bytes that follow */
    FILLS         /* they go into the value below them */
} Effect;

static const struct {
    Effect effect;
    int operands, number_bytes;
} forms[UINT8_MAX + 1] = {
    [OP_STOP] = {DROPS},
    [OP_PROTO] = {DROPS, 0, 1},
    [OP_FRAME] = {DROPS, 0, 8},
    [OP_POP] = {DROPS, 1},
    [OP_POP_MARK] = {DROPS, TO_MARK},
    [OP_MEMOIZE] = {DROPS},
    [OP_BINPUT] = {DROPS, 0, 1},
    [OP_LONG_BINPUT] = {DROPS, 0, 4},
    [OP_MARK] = {MARKS},

    [OP_NONE] = {MAKES},
    [OP_NEWTRUE] = {MAKES},
    [OP_NEWFALSE] = {MAKES},
    [OP_BININT1] = {MAKES, 0, 1},
    [OP_BININT2] = {MAKES, 0, 2},
    [OP_BININT] = {MAKES, 0, 4},
    [OP_BINFLOAT] = {MAKES, 0, 8},
    [OP_BINGET] = {MAKES, 0, 1},
    [OP_LONG_BINGET] = {MAKES, 0, 4},
    [OP_GLOBAL] = {MAKES},
    [OP_EMPTY_LIST] = {MAKES},
    [OP_EMPTY_DICT] = {MAKES},
    [OP_EMPTY_SET] = {MAKES},
    [OP_EMPTY_TUPLE] = {MAKES},
    [OP_TUPLE1] = {MAKES, 1},
    [OP_TUPLE2] = {MAKES, 2},
    [OP_TUPLE3] = {MAKES, 3},
    [OP_TUPLE] = {MAKES, TO_MARK},
    [OP_FROZENSET] = {MAKES, TO_MARK},
    [OP_STACK_GLOBAL] = {MAKES, 2},
    [OP_REDUCE] = {MAKES, 2},
    [OP_NEWOBJ] = {MAKES, 2},
    [OP_NEWOBJ_EX] = {MAKES, 3},
    [OP_BINPERSID] = {MAKES, 1},

    [OP_LONG1] = {MAKES_STRING, 0, 1},
    [OP_LONG4] = {MAKES_STRING, 0, 4},
    [OP_SHORT_BINSTRING] = {MAKES_STRING, 0, 1},
    [OP_BINSTRING] = {MAKES_STRING, 0, 4},
    [OP_SHORT_BINUNICODE] = {MAKES_STRING, 0, 1},
    [OP_BINUNICODE] = {MAKES_STRING, 0, 4},
    [OP_BINUNICODE8] = {MAKES_STRING, 0, 8},
    [OP_SHORT_BINBYTES] = {MAKES_STRING, 0, 1},
    [OP_BINBYTES] = {MAKES_STRING, 0, 4},
    [OP_BINBYTES8] = {MAKES_STRING, 0, 8},
    [OP_BYTEARRAY8] = {MAKES_STRING, 0, 8},

    [OP_APPEND] = {FILLS, 1},
    [OP_APPENDS] = {FILLS, TO_MARK},
    [OP_SETITEM] = {FILLS, 2},
    [OP_SETITEMS] = {FILLS, TO_MARK},
    [OP_ADDITEMS] = {FILLS, TO_MARK},
    [OP_BUILD] = {FILLS, 1},
};

void *fail_pickle(const Input *input, const char *what)
{
    if (!failed())
        fail_input(input, "is damaged: its pickle %s, at byte %" PRId64, what, input->position);
    return NULL;
}

Instruction pickle_next(Input *input)
{
    Opcode opcode = (Opcode)input_read_number(input, 1);
    int bytes = forms[opcode].number_bytes;
    int64_t number = bytes ? (int64_t)input_read_number(input, bytes) : 0;
    if (forms[opcode].effect == UNKNOWN)
        fail_pickle(input, "has an opcode that is not of protocols 2 to 5");
    else if (forms[opcode].effect == MAKES_STRING)
        input_has(input, number);
    return failed() ? (Instruction){OP_STOP}
                    : (Instruction){opcode, number, forms[opcode].operands};
}

/* A module's name and then a name in it, each on a line. */
bool pickle_read_name(Input *input, char *name)
{
    for (int length = 0, lines = 0; length < LONGEST_GLOBAL && !failed(); length++) {
        name[length] = (char)input_read_number(input, 1);
        if (name[length] == '\n')
            name[length] = lines++ ? '\0' : ':';
        if (lines == 2)
            return true;
    }
    return fail_pickle(input, "names a global that is too long");
}

/* The stack, with each value's number of levels in its place, and 0 for a mark. */
typedef struct Outline {
    int16_t *levels;
    int64_t count, capacity;
} Outline;

/* Gives the levels of a value that holds the operands. Any that are missing are noticed later. */
static int pop_operands(Outline *outline, int operands)
{
    int deepest = 0;
    for (int64_t taken = 0; taken != operands && outline->count > 0; taken++) {
        int levels = outline->levels[--outline->count];
        if (levels == 0)
            break;
        deepest = (int)max_int(deepest, levels);
    }
    return deepest + 1;
}

/* A call such as a tensor's has more levels than the value that it gives, hence the margin. */
void pickle_check_nesting(Input *input)
{
    int64_t start = input->position;
    Outline outline = {0};
    char name[LONGEST_GLOBAL];
    for (Instruction next; (next = pickle_next(input)).opcode != OP_STOP;) {
        Effect effect = forms[next.opcode].effect;
        if (effect == MAKES_STRING)
            input->position += next.number;
        else if (next.opcode == OP_GLOBAL)
            pickle_read_name(input, name);
        int levels = pop_operands(&outline, next.operands);
        if (effect == FILLS)
            levels = (int)max_int(levels, pop_operands(&outline, 1) - 1);
        if (levels > 2 * MOST_LEVELS)
            fail_limit(input, "levels of nesting", MOST_LEVELS);
        else if (effect != DROPS && memory_grow(&outline.levels, &outline.capacity,
                                                outline.count + 1, sizeof *outline.levels))
            outline.levels[outline.count++] = (int16_t)(effect == MARKS ? 0 : levels);
    }
    memory_free(outline.levels);
    input->position = start;
}
