/* A line for each epoch, and in between a bar for a terminal or a rare line for a log. */
#include "train/progress.h"

#include <math.h>
#include <stdio.h>

#include "base/platform.h"
#include "train/history.h"
#include "train/text.h"
#include "train/trainer.h"

enum { BAR_MILLISECONDS = 100, LOG_MILLISECONDS = 60000, BAR_WIDTH = 24, WIDEST = 200 };

void progress_erase(Trainer *trainer)
{
    if (trainer->meter.drawn == 0)
        return;
    char blank[WIDEST + 3];
    snprintf(blank, sizeof blank, "\r%*s\r", trainer->meter.drawn, "");
    trainer->meter.drawn = 0;
    callback_print(trainer, blank);
}

static void print_line(Trainer *trainer, Output *line)
{
    text_add(line, "\n");
    const char *text = text_of(line);
    progress_erase(trainer);
    if (!failed())
        callback_print(trainer, text);
}

void progress_say(Trainer *trainer, const char *format, ...)
{
    if (!trainer->options.print)
        return;
    Output *line = output_in_memory();
    va_list arguments;
    va_start(arguments, format);
    text_add_list(line, format, arguments);
    va_end(arguments);
    print_line(trainer, line);
}

static void plan_next_draw(Trainer *trainer)
{
    int64_t pause = trainer->options.columns > 0 ? BAR_MILLISECONDS : LOG_MILLISECONDS;
    trainer->meter.next_draw = platform_coarse_nanoseconds() + pause * 1000000;
}

/* A batch without a backward pass takes about a third of the time of one with it. */
static double work_done(const Trainer *trainer, int phase, int64_t batches)
{
    double training = 3 * (double)trainer->training.batch_count;
    double epoch = training + (double)trainer->validation.batch_count;
    double within = phase == WK_PHASE_TRAIN ? 3 * (double)batches : training + (double)batches;
    bool is_known = trainer->training.name ? training > 0 : epoch > 0;
    return (double)trainer->position.epochs + (is_known ? fmin(within / epoch, 1) : 0);
}

void progress_start(Trainer *trainer)
{
    trainer->meter.start_time = platform_nanoseconds();
    trainer->meter.start_work = work_done(trainer, WK_PHASE_TRAIN, trainer->position.batches);
    plan_next_draw(trainer);
}

void progress_resumed(Trainer *trainer, const char *name)
{
    const Position *position = &trainer->position;
    progress_start(trainer);
    if (position->batches > 0)
        progress_say(trainer, "Resuming from %s in epoch %" PRId64 ", after batch %" PRId64, name,
                     position->epochs + 1, position->batches);
    else if (trainer->stopper || position->epochs >= trainer->options.epochs)
        progress_say(trainer,
                     "%s is from a run that ended after epoch %" PRId64 ", so nothing is trained",
                     name, position->epochs);
    else
        progress_say(trainer, "Resuming from %s after epoch %" PRId64, name, position->epochs);
}

static double seconds_so_far(const Trainer *trainer)
{
    return 1e-9 * (double)(platform_nanoseconds() - trainer->meter.start_time);
}

static void add_duration(Output *line, double seconds)
{
    int64_t whole = llround(fmin(seconds, 1e9));
    if (whole >= 3600)
        text_add(line, "%" PRId64 ":%02d:%02d", whole / 3600, (int)(whole / 60 % 60),
                 (int)(whole % 60));
    else
        text_add(line, "%d:%02d", (int)(whole / 60), (int)(whole % 60));
}

static void add_time_left(const Trainer *trainer, Output *line, double work)
{
    double total = trainer->training.name ? (double)trainer->options.epochs : 1;
    double done = work - trainer->meter.start_work;
    if (done <= 0 || work >= total)
        return;
    text_add(line, "  ");
    add_duration(line, seconds_so_far(trainer) * (total - work) / done);
    text_add(line, " left");
}

static void add_metric(Output *line, const char *name, double value)
{
    bool is_plain = value == 0 || (fabs(value) >= 1e-3 && fabs(value) < 1e5);
    text_add(line, is_plain ? "  %s %.4f" : "  %s %.3e", name, isnan(value) ? NAN : value);
}

static void add_epoch(const Trainer *trainer, Output *line)
{
    int digits = snprintf(NULL, 0, "%" PRId64, trainer->options.epochs);
    text_add(line, "Epoch %*" PRId64 "/%" PRId64, digits, trainer->epoch, trainer->options.epochs);
}

static void add_batches(const Trainer *trainer, Output *line)
{
    int64_t batch = trainer->batch, count = trainer->batch_count;
    if (count < batch) {
        text_add(line, "  batch %" PRId64, batch);
        return;
    }
    int filled = (int)(BAR_WIDTH * (double)batch / (double)count);
    if (trainer->options.columns >= 3 * BAR_WIDTH)
        text_add(line, " [%.*s%*s] ", filled, "========================", BAR_WIDTH - filled, "");
    else
        text_add(line, "  batch ");
    text_add(line, "%*" PRId64 "/%" PRId64, snprintf(NULL, 0, "%" PRId64, count), batch, count);
}

static void draw_bar(Trainer *trainer, Output *line)
{
    int room = (int)min_int(trainer->options.columns - 1, WIDEST);
    const char *text = text_format("\r%-*.*s", trainer->meter.drawn, room, text_of(line));
    if (failed())
        return;
    trainer->meter.drawn = (int)max_int(trainer->meter.drawn, min_int(line->size, room));
    callback_print(trainer, text);
}

void progress_tick(Trainer *trainer)
{
    if (!trainer->options.print || failed() ||
        platform_coarse_nanoseconds() < trainer->meter.next_draw)
        return;
    if (trainer->rank_count == 1)
        tally_fetch(trainer);
    Output *line = output_in_memory();
    if (trainer->training.name)
        add_epoch(trainer, line);
    else
        text_add(line, trainer->phase == WK_PHASE_VALID ? "Evaluating" : "Predicting");
    add_batches(trainer, line);
    add_time_left(trainer, line, work_done(trainer, trainer->phase, trainer->batch));
    double loss = tally_mean(&trainer->tally, 0);
    bool validates = trainer->training.name && trainer->phase == WK_PHASE_VALID;
    if (!isnan(loss))
        add_metric(line, validates ? "valid_loss" : "loss", loss);
    (trainer->options.columns > 0 ? draw_bar : print_line)(trainer, line);
    plan_next_draw(trainer);
}

void progress_epoch(Trainer *trainer)
{
    if (!trainer->options.print)
        return;
    Output *line = output_in_memory();
    add_epoch(trainer, line);
    for (int64_t i = 0; i < trainer->history->length; i++) {
        if (value_at(trainer->history, i)->length >= trainer->epoch)
            add_metric(line, value_key_at(trainer->history, i)->text,
                       history_at(trainer->history, i, trainer->epoch));
    }
    if (trainer->options.columns == 0) {
        add_time_left(trainer, line, (double)trainer->epoch);
        plan_next_draw(trainer);
    }
    print_line(trainer, line);
}

void progress_finish(Trainer *trainer)
{
    if (!trainer->options.print || trainer->ending == WK_ENDING_INTERRUPTED ||
        (double)trainer->position.epochs <= trainer->meter.start_work)
        return;
    double seconds = seconds_so_far(trainer);
    Output *line = output_in_memory();
    text_add(line, "Trained on %s in ", trainer->device->name);
    if (seconds < 60)
        text_add(line, "%.1f s", seconds);
    else
        add_duration(line, seconds);
    print_line(trainer, line);
}
