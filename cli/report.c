/* The doctor's report as text. */
#include <string.h>

#include "parts.h"

static const cJSON *member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItem(object, name);
}

static double number(const cJSON *object, const char *name)
{
    return cJSON_GetNumberValue(member(object, name));
}

/* Prints nothing if the text is absent or empty. */
static void print_between(const char *before, const cJSON *item, const char *after)
{
    const char *text = cJSON_GetStringValue(item);
    if (!text || !text[0])
        return;
    fputs(before, stdout);
    put_text(text, strlen(text), stdout);
    fputs(after, stdout);
}

static void print_device(const cJSON *entry)
{
    print_between("\n", member(entry, "device"),
                  cJSON_IsTrue(member(entry, "healthy")) ? ": healthy\n" : ": FAULTY\n");
    print_between("  error       ", member(entry, "error"), "\n");
    if (member(entry, "error"))
        return;
    print_between("  name        ", member(entry, "name"), "\n");
    print_between("  driver      ", member(entry, "driver"), "\n");
    printf("  memory      %.1f GiB\n", number(entry, "memory") / (1 << 30));
    printf("  float64     %s\n", cJSON_IsTrue(member(entry, "has_float64")) ? "yes" : "no");
    print_between("  self-test   ", member(entry, "self_test"), "\n");
    printf("  operations  %.0f of %.0f match the cpu", number(entry, "matched"),
           number(entry, "operations"));
    if (number(entry, "untried") > 0)
        printf("; %.0f were not tried", number(entry, "untried"));
    putchar('\n');
    const cJSON *finding;
    cJSON_ArrayForEach (finding, member(entry, "findings")) {
        print_between("    ", member(finding, "operation"), "");
        print_between(" of ", member(finding, "inputs"), "");
        print_between(": ", member(finding, "detail"), "\n");
    }
}

void print_report(const cJSON *report)
{
    const cJSON *item;
    print_between("wick ", member(report, "version"), "");
    print_between(" on ", member(report, "system"), "\n");
    cJSON_ArrayForEach (item, member(report, "environment")) {
        printf("%s=", item->string);
        print_between("", item, "");
        putchar('\n');
    }
    cJSON_ArrayForEach (item, member(report, "devices"))
        print_device(item);
    cJSON_ArrayForEach (item, member(report, "absent"))
        print_between("\n", item, "\n");
}
