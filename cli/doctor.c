/* `wick doctor`: examining devices. The report is a JSON tree, which docs/command.md describes. */
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "parts.h"
#include "sample.h"

/* Each loss may have cost a whole timeout. */
enum { MOST_LOSSES = 5 };

static const Form forms[] = {
    {"float32", WK_FLOAT32, 1}, {"strided float32", WK_FLOAT32, 2}, {"float64", WK_FLOAT64, 1}};

static const char *const variables[] = {"WICK_MPS", "WICK_WORKER", "WICK_DEVICE_TIMEOUT",
                                        "WICK_NUM_THREADS", "CUDA_VISIBLE_DEVICES"};

/* Runs the samples of one operation up to their first finding, which it adds to `findings`. */
static Outcome try_operation(const Sample *first, const Sample *end, wk_device device,
                             bool has_float64, cJSON *findings)
{
    static const char *const kinds[] = {
        [OUTCOME_DIFFERED] = "mismatch", [OUTCOME_FAILED] = "error", [OUTCOME_LOST] = "lost"};
    char detail[FINDING_SIZE];
    const Form *end_of_forms = forms + sizeof forms / sizeof *forms - !has_float64;
    for (const Form *form = forms; form < end_of_forms; form++) {
        for (const Sample *sample = first; sample < end; sample++) {
            Outcome outcome = sample_compare(sample, device, *form, detail);
            if (outcome == OUTCOME_MATCHED)
                continue;
            cJSON *finding = cJSON_CreateObject();
            cJSON_AddStringToObject(finding, "operation", sample->operation);
            cJSON_AddStringToObject(finding, "inputs", form->name);
            cJSON_AddStringToObject(finding, "kind", kinds[outcome]);
            cJSON_AddStringToObject(finding, "detail", detail);
            cJSON_AddItemToArray(findings, finding);
            return outcome;
        }
    }
    return OUTCOME_MATCHED;
}

/* Returns whether every operation matched. */
static bool try_operations(wk_device device, const wk_device_info *info, cJSON *entry)
{
    cJSON *findings = cJSON_AddArrayToObject(entry, "findings");
    int total = 0, untried = 0, counts[OUTCOME_LOST + 1] = {0};
    for (const Sample *first = samples, *end = first; first->operation; first = end, total++) {
        while (end->operation && strcmp(end->operation, first->operation) == 0)
            end++;
        if (info->is_usable && counts[OUTCOME_LOST] < MOST_LOSSES)
            counts[try_operation(first, end, device, info->has_float64, findings)]++;
        else
            untried++;
    }
    cJSON_AddNumberToObject(entry, "operations", total);
    cJSON_AddNumberToObject(entry, "matched", counts[OUTCOME_MATCHED]);
    cJSON_AddNumberToObject(entry, "untried", untried);
    return counts[OUTCOME_MATCHED] == total;
}

/* Adds the device's entry, and returns its exit status. The CPU is compared with itself, which
 * shows that every operation runs and repeats. */
static int examine(wk_device device, cJSON *entries)
{
    char name[32];
    snprintf(name, sizeof name, device == WK_CPU ? "%s" : "%s:%d", wk_device_kind_name(device),
             (int)(device % WK_CPU));
    if (device != WK_CPU && isatty(STDERR_FILENO))
        complain("examining %s; the first time, its kernels have to be compiled", name);
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddItemToArray(entries, entry);
    cJSON_AddStringToObject(entry, "device", name);
    wk_device_info info = {sizeof info};
    bool is_healthy = wk_get_device_info(device, &info) == WK_OK;
    if (is_healthy) {
        cJSON_AddStringToObject(entry, "name", info.name);
        cJSON_AddStringToObject(entry, "driver", info.driver);
        cJSON_AddNumberToObject(entry, "memory", (double)info.memory);
        cJSON_AddBoolToObject(entry, "has_float64", info.has_float64 != 0);
        cJSON_AddStringToObject(entry, "self_test", info.self_test);
        is_healthy = try_operations(device, &info, entry) &&
                     (device == WK_CPU || strcmp(info.self_test, "passed") == 0);
    } else {
        cJSON_AddStringToObject(entry, "error", wk_error_message());
    }
    cJSON_AddBoolToObject(entry, "healthy", is_healthy);
    return is_healthy ? STATUS_WELL : STATUS_MISMATCH;
}

static int worse(int status, int other)
{
    return other > status ? other : status;
}

/* The last error's message, without the name of the call that begins it. */
static const char *reason(void)
{
    return strchr(wk_error_message(), ':') + 2;
}

/* Using a kind that has no device is how to learn the reason. */
static int examine_all(cJSON *entries, cJSON *absent)
{
    static const wk_device kinds[] = {WK_CPU, WK_CUDA, WK_MPS, WK_OPENCL, 0};
    int status = STATUS_WELL;
    for (const wk_device *kind = kinds; *kind; kind++) {
        int64_t count = 0;
        if (wk_device_count(*kind, &count) != WK_OK)
            return complain("%s", wk_error_message());
        if (count == 0 && wk_synchronize(*kind) != WK_OK)
            cJSON_AddStringToObject(absent, wk_device_kind_name(*kind), reason());
        for (int64_t index = 0; index < count; index++)
            status = worse(status, examine(*kind + index, entries));
    }
    return status;
}

static bool find(const char *name, wk_device *device)
{
    int64_t count = 0;
    return wk_device_parse(name, device) == WK_OK && wk_device_count(*device, &count) == WK_OK &&
           (*device % WK_CPU < count || wk_synchronize(*device) == WK_OK);
}

/* A misspelt name is reported before any time is spent. */
static int examine_named(char **names, int count, cJSON *entries)
{
    wk_device device;
    for (int i = 0; i < count; i++) {
        if (!find(names[i], &device))
            return complain("%s", reason());
    }
    int status = STATUS_WELL;
    for (int i = 0; i < count; i++) {
        if (!find(names[i], &device))
            return complain("%s", reason());
        status = worse(status, examine(device, entries));
    }
    return status;
}

/* It leaves out the host's name, which a public report should not carry. */
static void describe_system(cJSON *report)
{
    struct utsname system = {0};
    char text[sizeof system];
    uname(&system);
    snprintf(text, sizeof text, "%s %s %s", system.sysname, system.release, system.machine);
    cJSON_AddStringToObject(report, "version", wk_version());
    cJSON_AddStringToObject(report, "system", text);
    cJSON *environment = cJSON_AddObjectToObject(report, "environment");
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = getenv(variables[i]);
        if (value)
            cJSON_AddStringToObject(environment, variables[i], value);
    }
}

int doctor(char **names, int count, bool as_json)
{
    cJSON *report = cJSON_CreateObject();
    describe_system(report);
    cJSON *entries = cJSON_AddArrayToObject(report, "devices");
    cJSON *absent = cJSON_AddObjectToObject(report, "absent");
    int status = count > 0 ? examine_named(names, count, entries) : examine_all(entries, absent);
    cJSON_AddBoolToObject(report, "healthy", status == STATUS_WELL);
    char *json = cJSON_Print(report);
    if (!json)
        status = complain("out of memory");
    if (status != STATUS_TROUBLE && as_json)
        puts(json);
    else if (status != STATUS_TROUBLE)
        print_report(report);
    cJSON_free(json);
    cJSON_Delete(report);
    return status;
}
