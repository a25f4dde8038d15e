/* Checking and converting one argument. */
#include <math.h>

#include <R_ext/Utils.h>

#include "declaration.h"

static bool are_numbers(SEXP value)
{
    return (TYPEOF(value) == REALSXP || TYPEOF(value) == INTSXP) && is_array(value) &&
           !Rf_isFactor(value);
}

bool is_number(SEXP value)
{
    return are_numbers(value) && XLENGTH(value) == 1;
}

static bool is_flag(SEXP value)
{
    return TYPEOF(value) == LGLSXP && XLENGTH(value) == 1;
}

static bool is_text(SEXP value)
{
    return TYPEOF(value) == STRSXP && XLENGTH(value) == 1 && STRING_ELT(value, 0) != NA_STRING;
}

static bool is_scalar(SEXP value)
{
    return (is_number(value) || is_flag(value)) && !Rf_isArray(value);
}

static bool is_tensor_or_null(SEXP value)
{
    return value == R_NilValue || is_tensor(value);
}

static bool is_list_of(SEXP value, bool (*test)(SEXP))
{
    bool all = TYPEOF(value) == VECSXP;
    for (R_xlen_t i = 0; all && i < XLENGTH(value); i++)
        all = test(VECTOR_ELT(value, i));
    return all;
}

bool argument_fits(const Parameter *parameter, SEXP value, bool is_lenient)
{
    if (value == R_NilValue)
        return parameter->flags & NULLABLE || !(parameter->flags & REQUIRED);
    switch (parameter->kind) {
    case KIND_TENSOR:
    case KIND_INDICES:
    case KIND_LABELS:
        return is_tensor(value) || (is_lenient && is_array(value));
    case KIND_OPERAND:
        return is_tensor(value) || is_scalar(value) || (is_lenient && is_array(value));
    case KIND_NUMBER:
        return is_scalar(value) || (is_lenient && is_tensor(value));
    case KIND_TENSORS:
    case KIND_INDEX_LIST:
        return is_list_of(value, is_tensor_or_null) || (is_lenient && is_tensor(value));
    case KIND_HANDLE:
        return is_handle(value);
    case KIND_HANDLES:
        return is_list_of(value, is_handle);
    case KIND_INT:
    case KIND_POSITION:
    case KIND_LABEL:
    case KIND_FLOAT:
        return is_number(value);
    case KIND_INTS:
    case KIND_DIMS:
    case KIND_FLOATS:
        return are_numbers(value) || is_list_of(value, is_number);
    case KIND_BOOL:
    case KIND_INPLACE:
    case KIND_REQUIRES_GRAD:
        return is_flag(value);
    case KIND_DTYPE:
        return Rf_inherits(value, "torch_dtype") || (is_lenient && is_text(value));
    case KIND_UNUSED:
        return true;
    case KIND_UNSUPPORTED:
        return is_flag(value) && LOGICAL_ELT(value, 0) == 0;
    default:
        return is_text(value);
    }
}

const char *argument_expectation(const Parameter *parameter)
{
    static const char *const words[] = {[KIND_TENSOR] = "a tensor",
                                        [KIND_OPERAND] = "a tensor or a number",
                                        [KIND_NUMBER] = "a number",
                                        [KIND_INDICES] = "a tensor of positions",
                                        [KIND_LABELS] = "a tensor of labels",
                                        [KIND_TENSORS] = "a list of tensors",
                                        [KIND_INDEX_LIST] = "a list of tensors of positions",
                                        [KIND_HANDLE] = "an object of the kind that its name says",
                                        [KIND_HANDLES] =
                                            "a list of objects of the kind that its name says",
                                        [KIND_INT] = "a whole number",
                                        [KIND_POSITION] = "a whole number",
                                        [KIND_LABEL] = "a whole number",
                                        [KIND_INTS] = "whole numbers",
                                        [KIND_DIMS] = "whole numbers",
                                        [KIND_FLOAT] = "a number",
                                        [KIND_FLOATS] = "numbers",
                                        [KIND_BOOL] = "TRUE or FALSE",
                                        [KIND_DTYPE] = "a dtype such as torch_float()",
                                        [KIND_DEVICE] = "a device or its name",
                                        [KIND_TEXT] = "a string",
                                        [KIND_PATH] = "a path",
                                        [KIND_ENUM] = "a string",
                                        [KIND_INPLACE] = "TRUE or FALSE",
                                        [KIND_REQUIRES_GRAD] = "TRUE or FALSE",
                                        [KIND_UNSUPPORTED] = "left at its default"};
    return words[parameter->kind];
}

static double real_at(SEXP values, R_xlen_t i, const char *name)
{
    double value = XLENGTH(values) == 1 && TYPEOF(values) != VECSXP ? Rf_asReal(values)
                   : TYPEOF(values) == VECSXP             ? Rf_asReal(VECTOR_ELT(values, i))
                   : TYPEOF(values) == REALSXP            ? REAL_ELT(values, i)
                   : INTEGER_ELT(values, i) == NA_INTEGER ? NA_REAL
                                                          : INTEGER_ELT(values, i);
    if (R_IsNA(value))
        refuse(WK_ERROR_VALUE, "`%s` is NA; give it a value", name);
    return value;
}

static int64_t integer_at(SEXP values, R_xlen_t i, const char *name)
{
    double value = real_at(values, i, name);
    if (value != trunc(value) || fabs(value) >= 0x1p63)
        refuse(WK_ERROR_VALUE, "`%s` must be a whole number below 2^63, not %g", name, value);
    return (int64_t)value;
}

static int64_t position_at(SEXP values, R_xlen_t i, const char *name)
{
    int64_t position = integer_at(values, i, name);
    if (position == 0)
        refuse(WK_ERROR_INDEX, "`%s` is 0, but dimensions and indices count from 1", name);
    return position - (position > 0);
}

int64_t integer_of(SEXP value, const char *name)
{
    if (!is_number(value) && !is_flag(value))
        refuse(WK_ERROR_TYPE, "`%s` must be one number or logical", name);
    return integer_at(value, 0, name);
}

const char *text_of(SEXP value, const char *name)
{
    if (!is_text(value))
        refuse(WK_ERROR_TYPE, "`%s` must be a string", name);
    return Rf_translateCharUTF8(STRING_ELT(value, 0));
}

const char *lasting_copy(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(R_alloc(size, 1), text, size);
}

/* In the file system's encoding. R expands every name in the same buffer. */
const char *path_of(SEXP value, const char *name)
{
    text_of(value, name);
    return lasting_copy(R_ExpandFileName(Rf_translateChar(STRING_ELT(value, 0))));
}

wk_device device_of(SEXP value)
{
    wk_device device = 0;
    if (value != R_NilValue)
        check(wk_device_parse(text_of(value, "device"), &device));
    return device;
}

wk_dtype dtype_of(SEXP value)
{
    if (value == R_NilValue)
        return 0;
    if (is_text(value))
        return Rf_asInteger(call_package("dtype_named", value));
    if (!Rf_inherits(value, "torch_dtype") || !wk_dtype_name(Rf_asInteger(value)))
        refuse(WK_ERROR_TYPE, "`dtype` must be a dtype such as torch_float()");
    return Rf_asInteger(value);
}

SEXP element(SEXP list, const char *name)
{
    SEXP names = Rf_getAttrib(list, R_NamesSymbol);
    for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
        if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0)
            return VECTOR_ELT(list, i);
    }
    return R_NilValue;
}

static int64_t choice_of(const Arguments *arguments, const Parameter *parameter, SEXP value)
{
    const char *text = text_of(value, parameter->name), *choice = parameter->choices;
    for (int64_t i = 0; *choice; i++) {
        size_t length = strcspn(choice, " ");
        if (length == strlen(text) && strncmp(choice, text, length) == 0)
            return i;
        choice += length + (choice[length] == ' ');
    }
    refuse(WK_ERROR_VALUE, "%s: `%s` is \"%s\", but must be one of: %s", arguments->name,
           parameter->name, text, parameter->choices);
}

static SEXP as_tensor(const Arguments *arguments, const Parameter *parameter, SEXP value)
{
    if (is_tensor(value))
        return value;
    if (is_scalar(value) && (parameter->kind == KIND_OPERAND || parameter->kind == KIND_NUMBER)) {
        double number = real_at(value, 0, parameter->name);
        return wrap_tensor(TYPEOF(value) == REALSXP  ? wk_real(number)
                           : TYPEOF(value) == INTSXP ? wk_integer((int64_t)number)
                                                     : wk_boolean(number != 0));
    }
    wk_tensor_info model = {0};
    if (arguments->model)
        model = info_of(tensor_of(arguments->model));
    wk_dtype dtype = TYPEOF(value) == REALSXP && model.dtype >= WK_FLOAT16 ? model.dtype : 0;
    if (parameter->kind == KIND_INDICES && are_numbers(value)) {
        for (R_xlen_t i = 0; i < XLENGTH(value); i++)
            position_at(value, i, parameter->name);
        dtype = WK_INT64;
    }
    return tensor_from_array(value, dtype, model.device);
}

static SEXP take_tensor(const Arguments *arguments, const Parameter *parameter, SEXP value,
                        Word *word)
{
    SEXP tensor = PROTECT(as_tensor(arguments, parameter, value));
    if (parameter->kind == KIND_INDICES)
        tensor = positions_from_one(tensor);
    if (parameter->kind == KIND_LABELS)
        tensor = labels_from_one(tensor);
    word->bits = bits_of(tensor);
    UNPROTECT(1);
    return tensor;
}

static SEXP take_handles(const Parameter *parameter, SEXP value, Word *word)
{
    SEXP list = PROTECT(Rf_allocVector(VECSXP, is_tensor(value) ? 1 : XLENGTH(value)));
    for (R_xlen_t i = 0; i < XLENGTH(list); i++) {
        SEXP item = is_tensor(value) ? value : VECTOR_ELT(value, i);
        SET_VECTOR_ELT(list, i,
                       parameter->kind == KIND_INDEX_LIST ? positions_from_one(item) : item);
    }
    word[0].pointer = handles_of(list);
    word[1].integer = XLENGTH(list);
    UNPROTECT(1);
    return list;
}

static Word number_at(const Parameter *parameter, SEXP values, R_xlen_t i)
{
    int kind = parameter->kind;
    if (kind == KIND_FLOAT || kind == KIND_FLOATS)
        return (Word){.real = real_at(values, i, parameter->name)};
    if (kind == KIND_POSITION || kind == KIND_DIMS)
        return (Word){position_at(values, i, parameter->name)};
    return (Word){integer_at(values, i, parameter->name) - (kind == KIND_LABEL)};
}

static void take_numbers(const Parameter *parameter, SEXP values, Word *word)
{
    Word *numbers = (Word *)R_alloc(XLENGTH(values) + 1, sizeof *numbers); /* never NULL */
    for (R_xlen_t i = 0; i < XLENGTH(values); i++)
        numbers[i] = number_at(parameter, values, i);
    word[0].pointer = numbers;
    word[1].integer = XLENGTH(values);
}

SEXP argument_take(Arguments *arguments, const Parameter *parameter, SEXP value)
{
    Word *word = &arguments->words[parameter->word];
    if (value == R_NilValue) {
        if (parameter->flags & REQUIRED && parameter->kind <= KIND_LABELS)
            word->bits = WK_ABSENT;
        return value;
    }
    if (parameter->flags & FLAGGED)
        word[-1].integer = 1;
    switch (parameter->kind) {
    case KIND_TENSOR:
    case KIND_OPERAND:
    case KIND_NUMBER:
    case KIND_INDICES:
    case KIND_LABELS:
        return take_tensor(arguments, parameter, value, word);
    case KIND_TENSORS:
    case KIND_INDEX_LIST:
    case KIND_HANDLES:
        return take_handles(parameter, value, word);
    case KIND_HANDLE:
        word->bits = bits_of(value);
        break;
    case KIND_INTS:
    case KIND_DIMS:
    case KIND_FLOATS:
        take_numbers(parameter, value, word);
        break;
    case KIND_DTYPE:
        word->integer = dtype_of(value);
        break;
    case KIND_DEVICE:
        word->integer = device_of(value);
        break;
    case KIND_TEXT:
        word->pointer = text_of(value, parameter->name);
        break;
    case KIND_PATH:
        word->pointer = path_of(value, parameter->name);
        break;
    case KIND_ENUM:
        word->integer = choice_of(arguments, parameter, value);
        break;
    case KIND_INPLACE:
        arguments->is_in_place = integer_of(value, parameter->name);
        break;
    case KIND_REQUIRES_GRAD:
        arguments->requires_grad = integer_of(value, parameter->name);
        break;
    case KIND_UNUSED:
    case KIND_UNSUPPORTED:
        break;
    default:
        *word = number_at(parameter, value, 0);
    }
    return value;
}
