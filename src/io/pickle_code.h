/* The instructions of a pickle, and what can be told from them without making any value. */
#ifndef WICK_IO_PICKLE_CODE_H
#define WICK_IO_PICKLE_CODE_H

#include "io/input.h"

typedef enum Opcode {
    OP_MARK = '(',
    OP_EMPTY_TUPLE = ')',
    OP_STOP = '.',
    OP_POP = '0',
    OP_POP_MARK = '1',
    OP_BINBYTES = 'B',
    OP_SHORT_BINBYTES = 'C',
    OP_BINFLOAT = 'G',
    OP_BININT = 'J',
    OP_BININT1 = 'K',
    OP_BININT2 = 'M',
    OP_NONE = 'N',
    OP_BINPERSID = 'Q',
    OP_REDUCE = 'R',
    OP_BINSTRING = 'T',
    OP_SHORT_BINSTRING = 'U',
    OP_BINUNICODE = 'X',
    OP_EMPTY_LIST = ']',
    OP_APPEND = 'a',
    OP_BUILD = 'b',
    OP_GLOBAL = 'c',
    OP_APPENDS = 'e',
    OP_BINGET = 'h',
    OP_LONG_BINGET = 'j',
    OP_BINPUT = 'q',
    OP_LONG_BINPUT = 'r',
    OP_SETITEM = 's',
    OP_TUPLE = 't',
    OP_SETITEMS = 'u',
    OP_EMPTY_DICT = '}',
    OP_PROTO = 0x80,
    OP_NEWOBJ,
    OP_TUPLE1 = 0x85,
    OP_TUPLE2,
    OP_TUPLE3,
    OP_NEWTRUE,
    OP_NEWFALSE,
    OP_LONG1,
    OP_LONG4,
    OP_SHORT_BINUNICODE,
    OP_BINUNICODE8,
    OP_BINBYTES8,
    OP_EMPTY_SET,
    OP_ADDITEMS,
    OP_FROZENSET,
    OP_NEWOBJ_EX,
    OP_STACK_GLOBAL,
    OP_MEMOIZE,
    OP_FRAME,
    OP_BYTEARRAY8
} Opcode;

/* For all the values down to the last mark, and that mark. */
enum { TO_MARK = -1 };

typedef struct Instruction {
    Opcode opcode;
    int64_t number; /* what follows the opcode: a value, a memo's index, or a string's length */
    int operands;   /* how many values it takes from the stack, or TO_MARK */
} Instruction;

/* Reads all of an instruction but its string or its global's name. OP_STOP after failing. */
Instruction pickle_next(Input *input);

/* Reads the name that follows OP_GLOBAL, as "module:name". `name` has LONGEST_GLOBAL bytes. */
bool pickle_read_name(Input *input, char *name);

/* Fails for a damaged pickle, and gives NULL: fail_pickle(input, "has no end"). */
void *fail_pickle(const Input *input, const char *what);

/* Looks through a pickle, and fails if it is nested far too deeply. Finding that out from its
 * values would take a hundred times the memory. Leaves the input where it was. */
void pickle_check_nesting(Input *input);

#endif
