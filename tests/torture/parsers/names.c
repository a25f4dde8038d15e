/* The targets for short texts: the equations of einsum, and the names of devices. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "target.h"

enum { MOST_OPERANDS = 6, MOST_LABELS = 16, MOST_ELEMENTS = 100 };

static const char *text_of(Bytes input)
{
    static char text[MOST_INPUT_BYTES + 1];
    memcpy(text, input.data, (size_t)input.size);
    text[input.size] = '\0';
    return text;
}

static void add_texts(const char *const *texts)
{
    for (; *texts; texts++)
        add_seed(*texts, (int64_t)strlen(*texts));
}

/* A few letters, and the ellipsis, stand for more than one element. */
static int64_t size_of_label(char label)
{
    static const char larger[] = "i.jkZ";
    const char *place = strchr(larger, label);
    return place ? 2 + (place - larger) % 2 : 1;
}

/* Ones, in the shape that the labels up to the next comma or arrow ask for, unless that is large.
 */
static wk_tensor operand_for(const char **cursor, bool *is_used)
{
    int64_t shape[MOST_LABELS], ndim = 0, numel = 1;
    for (; **cursor && !strchr(",-", **cursor); *cursor += strncmp(*cursor, "...", 3) ? 1 : 3) {
        if (ndim == MOST_LABELS || numel > MOST_ELEMENTS)
            return WK_NONE;
        is_used[(uint8_t) * *cursor] = true;
        if (**cursor != ' ')
            numel *= shape[ndim++] = size_of_label(**cursor);
    }
    return wk_ones(shape, ndim, NULL);
}

/* Over ones, the results add up to the number of ways to give each label a value. */
static bool run_einsum(Bytes input)
{
    const char *equation = text_of(input), *cursor = equation;
    wk_tensor operands[MOST_OPERANDS];
    bool is_used[UINT8_MAX + 1] = {0};
    int count = 0;
    do
        operands[count++] = operand_for(&cursor, is_used);
    while (*cursor++ == ',' && count < MOST_OPERANDS);
    wk_tensor result = wk_einsum(equation, operands, count);
    if (!is_accepted(wk_status_of(result)))
        return false;
    int64_t ways = 1;
    for (int label = 1; label <= UINT8_MAX; label++)
        ways *= is_used[label] ? size_of_label((char)label) : 1;
    double total;
    require(wk_to_data(wk_sum(result, NULL), &total, sizeof total, WK_FLOAT64) == WK_OK);
    require(total == (double)ways);
    return true;
}

static void make_equations(void)
{
    add_texts((const char *[]){"ij,jk->ik", "...ij, ...jk", "ii->i", "aZi,Zjk,ak -> ij",
                               "i...,,j->...", "abcdefgh,lmnopqrs->sa", NULL});
}

static regex_t device_pattern;

static bool run_device(Bytes input)
{
    const char *name = text_of(input), *colon = strchr(name, ':');
    if (strcmp(name, "auto") == 0) /* which would start the drivers */
        return false;
    wk_device device = 0;
    double index = colon ? strtod(colon + 1, NULL) : 0;
    bool is_valid = regexec(&device_pattern, name, 0, NULL, 0) == 0 && index <= UINT16_MAX;
    require(is_accepted(wk_device_parse(name, &device)) == is_valid);
    require(!is_valid || (strncmp(name, wk_device_kind_name(device), strcspn(name, ":")) == 0 &&
                          (double)(device & UINT16_MAX) == index));
    return is_valid;
}

static void make_device_names(void)
{
    require(regcomp(&device_pattern, "^(cpu|cuda|opencl|mps)(:[0-9]+)?$", REG_EXTENDED) == 0);
    add_texts((const char *[]){"cpu", "cuda:1", "opencl:65535", "mps:00", NULL});
}

const Target einsum_target = {"einsum", make_equations, run_einsum, 3000, 10};
const Target device_target = {"device", make_device_names, run_device, 3000, 3};
