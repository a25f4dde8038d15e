/* Choosing calls, and the life of a frame. */
#include "caller.h"

#include <sanitizer/asan_interface.h>
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "checks.h"
#include "draw.h"
#include "journal.h"
#include "pool.h"

enum {
    DEEPEST = 3,
    SCRATCH_BYTES = 1 << 20,
    MOST_CALLERS = 8,
    POLLS_IN_VAIN = 2000 /* after so many requests to stop, a call has ignored the hook */
};

Setting setting;
_Thread_local Frame *frame;

/* It is too large for the stack or for thread-local storage, which is cut from the stack. */
typedef struct Room {
    Frame frames[DEEPEST + 1];
    _Alignas(16) char scratch[SCRATCH_BYTES];
    size_t scratch_used;
    int64_t calls;
    bool has_gradient;  /* the last call gave a tensor that requires one */
    int backward, grad; /* the functions that take it */
} Room;

static _Thread_local Room *room;
static _Thread_local uint64_t random_state;
static _Atomic int64_t contexts;

uint64_t random_bits(void)
{
    uint64_t bits = random_state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

void random_seed(uint64_t seed)
{
    random_state = seed;
    random_state = random_bits();
}

static int function_named(const char *name)
{
    int function = 0;
    while (strcmp(functions[function].name, name) != 0)
        function++;
    return function;
}

void caller_begin(uint64_t seed)
{
    static Room rooms[MOST_CALLERS];
    static _Atomic int count;
    int number = atomic_fetch_add(&count, 1);
    room = &rooms[number];
    ASAN_POISON_MEMORY_REGION(room->scratch, SCRATCH_BYTES);
    room->backward = function_named("backward_from");
    room->grad = function_named("grad");
    random_seed(seed);
    journal_begin(number);
}

void *scratch(int64_t bytes)
{
    char *block = room->scratch + room->scratch_used;
    room->scratch_used += (size_t)round_up(bytes + 16, 16);
    if (room->scratch_used > SCRATCH_BYTES)
        found_fault("the test has run out of scratch memory");
    ASAN_UNPOISON_MEMORY_REGION(block, (size_t)bytes);
    return memset(block, 0, (size_t)bytes);
}

bool is_scratch(const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)room->scratch < SCRATCH_BYTES;
}

uint64_t hold(uint64_t bits)
{
    if (frame->held_count == MOST_HELD)
        found_fault("the test holds too many handles");
    return frame->held[frame->held_count++] = bits;
}

void runs_step_by_step(void)
{
    frame->is_stepwise = true;
}

void gives_unset_memory(void)
{
    frame->gives_unset_memory = true;
}

void *new_context(void)
{
    atomic_fetch_add_explicit(&contexts, 1, memory_order_relaxed);
    return &contexts;
}

void destroy_context(void *context)
{
    if (context != &contexts || atomic_fetch_sub_explicit(&contexts, 1, memory_order_relaxed) < 1)
        found_fault("a destructor was called twice, or with another context");
    call_from_callback(THEME_ANY);
}

int64_t contexts_alive(void)
{
    return contexts;
}

static wk_bool is_interrupted(void *context UNUSED)
{
    journal_progress();
    if (!frame || !frame->is_running)
        return false;
    if (frame->patience < -POLLS_IN_VAIN)
        found_fault("the call goes on, though the interrupt hook has told it to stop %d times",
                    POLLS_IN_VAIN);
    if (one_in(4))
        call_from_callback(THEME_ANY);
    return frame->patience-- <= 0;
}

static void receive_warning(void *context UNUSED, const char *message)
{
    if (message[0] == '\0')
        found_fault("a warning is empty");
    call_from_callback(THEME_ANY);
}

const wk_host caller_host = {sizeof caller_host, .interrupted = is_interrupted,
                             .warn = receive_warning};

void call_starts(void)
{
    room->calls++;
    journal_call();
    checks_before();
    if (setting.is_alone && !setting.is_gentle && one_in(24))
        memory_fail_after(below(one_in(2) ? 8 : 64));
    frame->is_running = true;
}

wk_status call_gave_status(wk_status status)
{
    frame->is_running = false;
    frame->status = status;
    if (setting.is_alone)
        memory_fail_after(-1);
    journal_return();
    checks_after();
    return status;
}

static void keep(uint64_t bits)
{
    wk_tensor_info info = {sizeof info};
    if (handle_kind(bits) == HANDLE_TENSOR && wk_describe((wk_tensor){bits}, &info) == WK_OK) {
        check_result((wk_tensor){bits}, &info);
        room->has_gradient |= info.requires_grad;
    }
    /* Later calls would be slow on a large tensor, and short of memory. */
    bool is_large = info.storage_bytes > 8192 || (info.numel > 2048 && !one_in(16));
    if (is_large)
        pool_note(hold(bits));
    else
        pool_keep(bits);
}

uint64_t call_gave_handle(uint64_t bits)
{
    bool has_failed = handle_kind(bits) == HANDLE_FAILED;
    if (has_failed && handle_to_failure(bits).status == WK_OK)
        found_fault("a failed handle carries no error");
    call_gave_status(has_failed ? handle_to_failure(bits).status : WK_OK);
    keep(bits);
    return bits;
}

void call_gave_text(const char *text)
{
    if (text && strlen(text) >= MESSAGE_SIZE)
        found_fault("a text has no end");
    call_gave_status(WK_OK);
}

void take_result(const wk_tensor *place)
{
    if (place && frame->status != WK_OK && !wk_failed(*place))
        found_fault("the call failed, but one of its results is not the failed handle");
    if (place)
        keep(place->bits);
}

void take_gradient_of(wk_tensor tensor)
{
    pool_note(tensor.bits);
    room->has_gradient = handle_kind(tensor.bits) == HANDLE_TENSOR;
}

static void begin_frame(const Function *function)
{
    static const int wildness[] = {0, 0, 0, 6, 6, 12, 24, 48};
    int depth = frame ? frame->depth + 1 : 0;
    Frame *inner = &room->frames[depth];
    memset(inner, 0, offsetof(Frame, watched));
    inner->watched_count = inner->held_count = 0;
    inner->outer = frame;
    inner->depth = depth;
    inner->function = function;
    inner->scratch_start = room->scratch_used;
    inner->dtype = WK_FLOAT32;
    inner->clock_step = POLL_NS / (function->theme == THEME_IO ? 4096 : 64); /* files go by bytes */
    inner->patience = setting.is_gentle ? 1 << 18 : 4;
    if (frame)
        frame->is_stepwise = true;
    frame = inner;
    if (setting.is_gentle)
        return;
    frame->wildness = ONE_OF(wildness);
    frame->is_resized = one_in(2);
    frame->reuses_tensors = one_in(setting.is_alone && depth == 0 ? 6 : 2);
    frame->is_huge = one_in(12);
    frame->extra_dims = one_in(12) ? (int)below(20) - 4 : 0;
    frame->dtype = one_in(4) ? plain_dtype() : WK_FLOAT32;
    frame->has_slow_kernels = one_in(setting.is_alone ? 12 : 2);
    if (frame->has_slow_kernels && one_in(2))
        frame->clock_step = POLL_NS >> below(4);
}

/* Destructors that run here make no calls of their own: the frame is not running. */
static void end_frame(void)
{
    while (frame->held_count > 0)
        wk_handle_release(frame->held[--frame->held_count]);
    ASAN_POISON_MEMORY_REGION(room->scratch + frame->scratch_start,
                              room->scratch_used - frame->scratch_start);
    room->scratch_used = frame->scratch_start;
    frame = frame->outer;
}

static void enter(const Function *function)
{
    begin_frame(function);
    room->has_gradient = false;
    function->call();
}

/* The gradient of a result is taken while the frame still holds what it was computed from. */
void call_function(const Function *function)
{
    enter(function);
    bool may_follow = frame->depth == 0 && !setting.is_gentle;
    for (int order = 0; may_follow && order < 3 && room->has_gradient && !one_in(4); order++) {
        enter(&functions[one_in(2) ? room->backward : room->grad]);
        end_frame();
    }
    end_frame();
}

static const Function *any_function(Theme favourite)
{
    for (;;) {
        Theme theme = one_in(2) ? favourite : THEME_ANY;
        const Function *function;
        do
            function = &functions[below(function_count)];
        while (theme != THEME_ANY && function->theme != theme);
        if (one_in(function->rarity))
            return function;
    }
}

void call_many(int64_t count)
{
    for (int64_t end = room->calls + count; room->calls < end;)
        call_function(any_function(one_in(2) ? ONE_OF(setting.favourites) : THEME_ANY));
}

static void call_a_few(Theme theme)
{
    for (int64_t left = 1 + below(4); left > 0 && frame->depth < DEEPEST; left--)
        call_function(any_function(theme));
}

void call_from_callback(Theme theme)
{
    if (frame && frame->is_running && !setting.is_gentle && one_in(4))
        call_a_few(theme);
}

void call_inside(void)
{
    if (!setting.is_gentle)
        call_a_few(ONE_OF(setting.favourites));
}
