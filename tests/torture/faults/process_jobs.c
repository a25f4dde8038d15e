/* Jobs for what wick sets up once in a process: its threads, and a device's worker. */
#include <signal.h>
#include <unistd.h>

#include "jobs.h"

static wk_status compute_on_threads(wk_value results)
{
    int64_t processors;
    TRY(wk_get_num_threads(&processors));
    TRY(wk_set_num_threads(4));
    TRY(wk_manual_seed(4));
    return report_tensor(results, wk_sum(wk_randn(SIZES(50000), NULL), NULL));
}

static bool is_worker_killed;

static wk_status await_loss(void)
{
    wk_status status = WK_OK;
    while (is_worker_killed && status == WK_OK)
        status = wk_synchronize(WK_OPENCL);
    is_worker_killed &= status != WK_ERROR_DEVICE_LOST;
    return is_worker_killed ? status : WK_OK;
}

/* The pause lets the worker fall asleep, so that it has to be woken. */
static wk_status use_and_kill_worker(wk_value results)
{
    WK_OPTIONS(wk_to, to_host);
    to_host.device = WK_CPU;
    wk_tensor sent = wk_from_data((float[]){1, 2}, SIZES(2), WK_FLOAT32, WK_OPENCL);
    usleep(300);
    TRY(report_tensor(results, wk_to(wk_mul(sent, sent), &to_host)));
    TRY(report_tensor(results, wk_to(sent, &to_host)));
    wk_device_info info = {sizeof info};
    TRY(wk_get_device_info(WK_OPENCL, &info));
    is_worker_killed = info.worker_pid > 0 && kill((pid_t)info.worker_pid, SIGKILL) == 0;
    return await_loss();
}

/* The first compiles a kernel, which the second finds in the cache. */
static wk_status use_two_workers(wk_value results)
{
    TRY(await_loss());
    TRY(use_and_kill_worker(results));
    return use_and_kill_worker(results);
}

const Job process_jobs[] = {{"threads", .run = compute_on_threads, .needs = NEW_PROCESS},
                            {"workers", .run = use_two_workers, .needs = STAMP_WORKER},
                            {0}};
