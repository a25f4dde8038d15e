/* The watchers that each thread's backward pass has met. */
#include "autograd/watch.h"

#include "autograd/leaf.h"

static _Thread_local int pass_depth;
static _Thread_local Watcher *first_in_pass; /* each is retained */

void watch_gradient(Tensor *tensor, Watcher *watcher, int64_t index)
{
    const Node *accumulator = accumulator_of(tensor);
    if (accumulator)
        *accumulator_watch(accumulator) = (Watch){watcher, index};
}

void unwatch_gradient(const Tensor *tensor, const Watcher *watcher)
{
    const Node *accumulator = tensor->history.accumulator;
    if (accumulator && accumulator_watch(accumulator)->watcher == watcher)
        accumulator_watch(accumulator)->watcher = NULL;
}

void watch_begin_pass(void)
{
    pass_depth++;
}

void watch_notify(const Node *accumulator)
{
    Watch watch = *accumulator_watch(accumulator);
    if (!watch.watcher || pass_depth == 0 || failed())
        return;
    if (!watch.watcher->is_in_pass) {
        Watcher **link = &first_in_pass;
        while (*link && (*link)->order < watch.watcher->order)
            link = &(*link)->next;
        watch.watcher->is_in_pass = true;
        watch.watcher->next = *link;
        *link = object_retain(watch.watcher);
    }
    watch.watcher->gradient_arrived(watch.watcher, watch.index);
}

void watch_end_pass(void)
{
    if (--pass_depth > 0)
        return;
    while (first_in_pass) {
        Watcher *watcher = first_in_pass;
        first_in_pass = watcher->next;
        watcher->pass_ended(watcher);
        watcher->is_in_pass = false;
        object_release(watcher);
    }
}
