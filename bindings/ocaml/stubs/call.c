/* The stub through which OCaml calls wick: it converts the arguments, calls, and only then raises.
 */
#include "binding.h"

#include <caml/bigarray.h>
#include <caml/callback.h>
#include <caml/fail.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARGUMENTS = 32, MESSAGE_SIZE = 1024 };

/* The constructors of Native.argument that hold something, of which those up to TEXT are copied,
 * and the constructors of Native.result. */
enum { INT, FLOAT, HANDLE, INTS, FLOATS, HANDLES, TEXT, DATA, SERVE, KEEP };
enum { NOTHING, TRUTH, INTEGER, REAL, STRING, INTEGERS, OBJECT, TENSOR, TENSORS, PAIR };

static _Noreturn void raise_failure(wk_status status, const char *message)
{
    /* Allocating may release handles, which may replace wick's message. */
    char copy[MESSAGE_SIZE];
    snprintf(copy, sizeof copy, "%s", message);
    value arguments[] = {Val_cause(status), caml_copy_string(copy)};
    caml_raise_with_args(*caml_named_value("wick.failed"), 2, arguments);
}

static int compare_names(const void *name, const void *entry)
{
    return strcmp(name, ((const Entry *)entry)->name);
}

static const Entry *find_in(const Entry *entry, const char *name)
{
    while (entry->name && strcmp(entry->name, name) != 0)
        entry++;
    return entry->name ? entry : NULL;
}

static const Entry *find(const char *name)
{
    const Entry *entry =
        bsearch(name, declared_functions, declared_function_count, sizeof *entry, compare_names);
    entry = entry ? entry : find_in(core_functions, name);
    entry = entry ? entry : find_in(gradient_functions, name);
    return entry ? entry : find_in(training_functions, name);
}

static bool take_list(value list, int tag, Argument *argument)
{
    for (value cell = list; cell != Val_emptylist; cell = Field(cell, 1))
        argument->count++;
    union {
        int64_t integer;
        double real;
        uint64_t bits;
    } *items = argument->pointer = malloc((argument->count + 1) * sizeof *items);
    for (value cell = list; items && cell != Val_emptylist; cell = Field(cell, 1), items++) {
        if (tag == INTS)
            items->integer = Long_val(Field(cell, 0));
        else if (tag == FLOATS)
            items->real = Double_val(Field(cell, 0));
        else
            items->bits = handle_bits(Field(cell, 0));
    }
    return argument->pointer != NULL;
}

/* False if memory has run out. `*serve` is a root. */
static bool take(value given, Argument *argument, value *serve)
{
    *argument = (Argument){.is_given = Is_block(given), .bits = WK_ABSENT};
    if (!argument->is_given)
        return true;
    value content = Field(given, 0);
    switch (Tag_val(given)) {
    case INT:
        argument->integer = Long_val(content);
        return true;
    case FLOAT:
        argument->real = Double_val(content);
        return true;
    case HANDLE:
        argument->bits = handle_bits(content);
        return true;
    case TEXT:
        argument->pointer = strdup(String_val(content));
        return argument->pointer != NULL;
    case DATA:
        argument->pointer = Caml_ba_data_val(content);
        argument->count = (int64_t)caml_ba_byte_size(Caml_ba_array_val(content));
        return true;
    case SERVE:
        *serve = content;
        return true;
    case KEEP:
        argument->pointer = keep(content);
        return argument->pointer != NULL;
    default:
        return take_list(content, Tag_val(given), argument);
    }
}

static value give_integers(const Result *result)
{
    CAMLparam0();
    CAMLlocal1(array);
    array = caml_alloc_tuple(result->count);
    for (int64_t i = 0; i < result->count; i++)
        Store_field(array, i, Val_long(result->integers[i]));
    CAMLreturn(array);
}

static value give_list(wk_list list)
{
    const wk_tensor *items = NULL;
    int64_t count = 0;
    wk_status status = wk_list_items(list, &items, &count);
    value tensors = share_tensors(items, status ? 0 : count);
    wk_release(list);
    if (status)
        raise_failure(status, wk_error_message());
    return tensors;
}

static value give_tuple(const wk_tensor *tensors, int count)
{
    CAMLparam0();
    CAMLlocal2(tuple, item);
    tuple = caml_alloc_tuple(count);
    for (int i = 0; i < count; i++) {
        item = wrap_tensor(tensors[i]);
        Store_field(tuple, i, item);
    }
    CAMLreturn(tuple);
}

static value convert(const Result *result, int form)
{
    switch (form) {
    case NOTHING:
        return Val_unit;
    case TRUTH:
        return Val_bool(result->integer != 0);
    case INTEGER:
        if (result->integer > Max_long || result->integer < Min_long)
            raise_failure(WK_ERROR_VALUE, "the value does not fit in OCaml's int");
        return Val_long(result->integer);
    case REAL:
        return caml_copy_double(result->real);
    case STRING:
        return caml_alloc_initialized_string(result->count, result->text);
    case INTEGERS:
        return give_integers(result);
    case OBJECT:
        return wrap_object(result->bits);
    case TENSOR:
        return wrap_tensor((wk_tensor){result->bits});
    case TENSORS:
        return give_list((wk_list){result->bits});
    default:
        return give_tuple(result->tensors, 2 + form - PAIR);
    }
}

/* `arguments` is a root throughout, so no handle in it is released during the call. */
CAMLprim value wick_call(value form, value name, value arguments)
{
    CAMLparam3(form, name, arguments);
    CAMLlocal3(serve, raised, converted);
    const Entry *entry = find(String_val(name));
    int count = (int)Wosize_val(arguments), taken = 0;
    if (!entry || count > MOST_ARGUMENTS)
        caml_invalid_argument("wick's stubs and its OCaml code do not match");

    Argument in[MOST_ARGUMENTS];
    while (taken < count && take(Field(arguments, taken), &in[taken], &serve))
        taken++;
    Result result;
    Frame frame = {.serve = &serve, .raised = &raised};
    wk_status status = taken == count ? run_in_frame(&frame, entry, in, &result) : WK_OK;
    for (int i = 0; i < taken; i++) {
        if (in[i].pointer && Tag_val(Field(arguments, i)) <= TEXT)
            free(in[i].pointer);
    }

    if (taken < count)
        caml_raise_out_of_memory();
    if (!status)
        converted = convert(&result, Int_val(form));
    /* Only an interrupt or a lost device can have been dealt with, by the trainer. */
    if (frame.raised_status == WK_ERROR_CALLBACK || (status && status == frame.raised_status))
        caml_raise(raised);
    if (status)
        raise_failure(status, wk_error_message());
    CAMLreturn(converted);
}
