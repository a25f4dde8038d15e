/* The history as a CSV file. It is written anew when a run starts or goes back to a snapshot, so it
 * always has each epoch once. */
#include <math.h>
#include <string.h>

#include "train/history.h"
#include "train/text.h"
#include "train/trainer.h"

/* The apostrophe keeps a spreadsheet from running a name as a formula. */
static void add_heading(Output *file, const char *name)
{
    const char *quote = strpbrk(name, ",;\" \t\r\n") ? "\"" : "";
    text_add(file, ",%s%s", quote, strchr("=+-@", name[strspn(name, " \t\r\n")]) ? "'" : "");
    for (; *name; name++)
        output_write(file, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
    text_add(file, "%s", quote);
}

static void add_row(Output *file, const Value *history, int64_t epoch)
{
    int64_t mark = temporaries_mark();
    text_add(file, "%" PRId64, epoch);
    for (int64_t i = 0; i < history->length; i++) {
        double value = history_at(history, i, epoch);
        if (isnan(value))
            text_add(file, ",");
        else
            text_add(file, ",%.15g", value);
    }
    text_add(file, "\n");
    temporaries_release(mark);
}

static void make_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (slash && slash > path)
        make_folder(text_format("%.*s", (int)(slash - path), path));
}

static Output *write_whole(const char *path, const Value *history, int64_t epochs)
{
    make_parent(path);
    Output *file = failed() ? NULL : output_open(path);
    text_add(file, "epoch");
    for (int64_t i = 0; i < history->length; i++)
        add_heading(file, value_key_at(history, i)->text);
    text_add(file, "\n");
    for (int64_t epoch = 1; epoch <= epochs && !failed(); epoch++)
        add_row(file, history, epoch);
    return file;
}

static void write_log(Callback *callback, Trainer *trainer, wk_event event)
{
    if (trainer->rank > 0 || !trainer->is_fit)
        return;
    int64_t *columns = SETTINGS_OF(int64_t, callback);
    const Value *history = trainer->history;
    bool is_current = event != EVENT_READY && *columns == history->length;
    Output *file = is_current
                       ? output_open_end(callback->text->text)
                       : write_whole(callback->text->text, history, trainer->position.epochs);
    if (is_current)
        add_row(file, history, trainer->epoch);
    output_commit(file);
    *columns = history->length;
}

Callback *op_csv_log(const char *path)
{
    return callback_new("csv_log", EVENT_READY | EVENT_EPOCH_RECORDED, write_log, path,
                        &(int64_t){0}, sizeof(int64_t));
}
