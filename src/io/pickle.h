/* Python's pickle format, to and from a tree of values, with PyTorch's way of naming tensors. */
#ifndef WICK_IO_PICKLE_H
#define WICK_IO_PICKLE_H

#include "io/input.h"
#include "io/output.h"
#include "tensor/list.h"

/* wick would manage any depth, but the languages that receive a tree recurse. */
enum { MOST_LEVELS = 1000 };

/* The room for "module:name". */
enum { LONGEST_GLOBAL = 512 };

/* The callables that stand for NEWOBJ and NEWOBJ_EX, as they do in Python's `__reduce_ex__`. */
#define NEW_OBJECT "copyreg:__newobj__"
#define NEW_OBJECT_WITH_KEYWORDS "copyreg:__newobj_ex__"

/* Gives the value that a persistent id stands for, or fails. */
typedef Value *Resolver(void *context, const Value *id);

/* Reads one pickle, and leaves the input behind it. Nothing that it names is run. `resolve` may be
 * NULL if there must be no persistent ids. NULL after failing. */
Value *pickle_read(Input *input, Resolver *resolve, void *context);

/* Writes `root` in protocol 2, with only the opcodes that PyTorch's restricted reader takes, unless
 * a tuple contains itself. Each storage is named by its position in `storages`, which gets a tensor
 * over all of it. `output` is in memory, so that no other thread sees the tree meanwhile. */
void pickle_write(Output *output, Value *root, List *storages);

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

#endif
