/* Each caller has a ring of entries, which become text only after a failure. */
#include "journal.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tensor/shape.h"

enum { PAGES = 12, ENTRIES = 48, MOST_ITEMS = 18, MOST_FUNCTIONS = 2048 };

typedef enum EntryKind {
    ENTRY_INTS,
    ENTRY_REALS,
    ENTRY_TEXT,
    ENTRY_HANDLE,
    ENTRY_TENSOR,
    ENTRY_CALL,
    ENTRY_RETURN
} EntryKind;

typedef struct Entry {
    EntryKind kind;
    int depth;
    const char *name;
    int64_t number; /* a count, a handle or a status */
    bool is_null;
    union {
        int64_t ints[MOST_ITEMS];
        double reals[MOST_ITEMS];
        char text[160];
        wk_tensor_info tensor;
    };
} Entry;

typedef struct Page {
    _Atomic int64_t activity;
    int64_t count;
    Entry entries[ENTRIES];
} Page;

static struct {
    Page pages[PAGES];
    Tally tallies[MOST_FUNCTIONS];
} * journal;

static _Thread_local Page *page;

bool journal_open(void)
{
    journal =
        mmap(NULL, sizeof *journal, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return journal != MAP_FAILED && function_count <= MOST_FUNCTIONS;
}

void journal_clear(void)
{
    for (int i = 0; i < PAGES; i++)
        journal->pages[i].count = 0;
}

int64_t journal_activity(void)
{
    int64_t sum = 0;
    for (int i = 0; i < PAGES; i++)
        sum += journal->pages[i].activity;
    return sum;
}

const Tally *journal_tally(int function)
{
    return &journal->tallies[function];
}

void journal_begin(int number)
{
    page = &journal->pages[number];
}

static void count_one(_Atomic int64_t *counter)
{
    atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

void journal_progress(void)
{
    if (page)
        count_one(&page->activity);
}

static Entry *add(EntryKind kind, const char *name, int64_t number)
{
    Entry *entry = &page->entries[page->count++ % ENTRIES];
    entry->kind = kind;
    entry->depth = frame->depth;
    entry->name = name;
    entry->number = number;
    return entry;
}

static void add_list(EntryKind kind, const char *name, const void *values, int64_t count)
{
    Entry *entry = add(kind, name, count);
    entry->is_null = !values;
    if (values && count > 0)
        memcpy(entry->ints, values, (size_t)min_int(count, MOST_ITEMS) * sizeof(int64_t));
}

void journal_ints(const char *name, const int64_t *values, int64_t count)
{
    add_list(ENTRY_INTS, name, values, count);
}

void journal_reals(const char *name, const double *values, int64_t count)
{
    add_list(ENTRY_REALS, name, values, count);
}

static void set_text(Entry *entry, const char *text)
{
    size_t length = strnlen(text, sizeof entry->text - 1);
    memcpy(entry->text, text, length);
    entry->text[length] = '\0';
}

void journal_text(const char *name, const char *text)
{
    set_text(add(ENTRY_TEXT, name, 0), text ? text : "NULL");
}

void journal_handle(const char *name, uint64_t bits)
{
    add(ENTRY_HANDLE, name, (int64_t)bits);
}

void journal_tensor(const char *name, uint64_t bits, const wk_tensor_info *info)
{
    add(ENTRY_TENSOR, name, (int64_t)bits)->tensor = *info;
}

void journal_call(void)
{
    add(ENTRY_CALL, frame->function->name, 0);
    journal_progress();
    count_one(&journal->tallies[frame->function - functions].calls);
}

void journal_return(void)
{
    Entry *entry = add(ENTRY_RETURN, frame->function->name, frame->status);
    set_text(entry, frame->status == WK_OK ? "" : wk_error_message());
    if (frame->status == WK_OK)
        count_one(&journal->tallies[frame->function - functions].successes);
}

static void print_list(const Entry *entry)
{
    if (entry->is_null || entry->number != 1)
        printf("%s%" PRId64 " items:", entry->is_null ? "NULL, " : "", entry->number);
    for (int i = 0; !entry->is_null && i < min_int(entry->number, MOST_ITEMS); i++) {
        if (entry->kind == ENTRY_INTS)
            printf(" %" PRId64, entry->ints[i]);
        else
            printf(" %.17g", entry->reals[i]);
    }
}

static void print_tensor(const wk_tensor_info *tensor)
{
    printf(" %s %s strides %s at %" PRId64 " of storage %" PRId64 "%s",
           wk_dtype_name(tensor->dtype), INTS_TEXT(((Ints){tensor->shape, tensor->ndim})),
           INTS_TEXT(((Ints){tensor->strides, tensor->ndim})), tensor->offset, tensor->storage,
           !tensor->requires_grad ? ""
           : tensor->is_leaf      ? ", a leaf that requires grad"
                                  : ", in a graph");
}

static void print_entry(const Entry *entry)
{
    printf("%*s", 2 + 4 * entry->depth, "");
    if (entry->kind == ENTRY_CALL)
        printf("call wk_%s", entry->name);
    else if (entry->kind == ENTRY_RETURN)
        printf("wk_%s gave %" PRId64 " %s", entry->name, entry->number, entry->text);
    else
        printf("  %s = ", entry->name);
    if (entry->kind == ENTRY_INTS || entry->kind == ENTRY_REALS)
        print_list(entry);
    if (entry->kind == ENTRY_TEXT)
        printf("%s", entry->text);
    if (entry->kind == ENTRY_HANDLE || entry->kind == ENTRY_TENSOR)
        printf("0x%" PRIx64, (uint64_t)entry->number);
    if (entry->kind == ENTRY_TENSOR)
        print_tensor(&entry->tensor);
    printf("\n");
}

void journal_print(void)
{
    for (int i = 0; i < PAGES; i++) {
        const Page *written = &journal->pages[i];
        if (written->count > 0)
            printf("The last calls of thread %d, each after its arguments:\n", i);
        for (int64_t at = max_int(0, written->count - ENTRIES); at < written->count; at++)
            print_entry(&written->entries[at % ENTRIES]);
    }
}

void found_fault(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("FAULT%s%s: ", frame ? " in wk_" : "", frame ? frame->function->name : "");
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}
