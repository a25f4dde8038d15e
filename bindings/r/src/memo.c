/* A hash table from addresses or handles to R objects. R's own needs version 4.2, and an
 * environment would leave a symbol behind for each key. */
#include "binding.h"

enum { FIRST_CAPACITY = 16 };

void memo_begin(Memo *memo)
{
    *memo = (Memo){.objects = R_NilValue};
    R_ProtectWithIndex(memo->objects, &memo->protection);
}

/* Where `key` is, or else where it belongs. The capacity is a power of two, and half is free. */
static R_xlen_t place_of(const Memo *memo, uint64_t key)
{
    uint64_t mask = (uint64_t)XLENGTH(memo->objects) - 1;
    uint64_t place = (key * 0x9E3779B97F4A7C15U >> 32) & mask;
    while (memo->keys[place] && memo->keys[place] != key)
        place = (place + 1) & mask;
    return (R_xlen_t)place;
}

SEXP memo_find(const Memo *memo, uint64_t key)
{
    return memo->count > 0 ? VECTOR_ELT(memo->objects, place_of(memo, key)) : R_NilValue;
}

static void put(const Memo *memo, uint64_t key, SEXP object)
{
    R_xlen_t place = place_of(memo, key);
    memo->keys[place] = key;
    SET_VECTOR_ELT(memo->objects, place, object);
}

static void grow(Memo *memo)
{
    Memo old = *memo;
    R_xlen_t capacity = old.count > 0 ? 4 * old.count : FIRST_CAPACITY;
    memo->keys = (uint64_t *)S_alloc(capacity, sizeof *memo->keys);
    memo->objects = Rf_allocVector(VECSXP, capacity);
    for (R_xlen_t i = 0; i < Rf_xlength(old.objects); i++) {
        if (old.keys[i])
            put(memo, old.keys[i], VECTOR_ELT(old.objects, i));
    }
    R_Reprotect(memo->objects, memo->protection);
}

void memo_add(Memo *memo, uint64_t key, SEXP object)
{
    if (2 * memo->count == Rf_xlength(memo->objects))
        grow(memo);
    put(memo, key, object);
    memo->count++;
}
