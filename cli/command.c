/* Reading the command line. */
#include "command.h"

#include <errno.h>
#include <locale.h>
#include <string.h>

#include "parts.h"

static const char usage[] =
    "Usage: wick doctor [--json] [DEVICE...]\n"
    "       wick inspect FILE\n"
    "       wick --help | --version\n"
    "\n"
    "doctor   Lists the devices, and compares each with the CPU in the values and gradients\n"
    "         of every operation. A DEVICE is a name such as cuda:1, opencl or mps; with none\n"
    "         it examines all. --json gives the same report for programs.\n"
    "inspect  Lists the tensors in a PyTorch checkpoint, or a safetensors, .npy, .npz or IDX\n"
    "         file. It runs no code from the file.\n"
    "\n"
    "The exit status is 0 if all is well, 1 if a device is faulty, and 2 for any other trouble.\n"
    "With the Python package, `wick run SCRIPT [ARGUMENT...]` runs a PyTorch program on wick.\n";

static void warn(void *context, const char *message)
{
    (void)context;
    complain("warning: %s", message);
}

static bool is(const char *word, const char *wanted)
{
    return strcmp(word, wanted) == 0;
}

static int dispatch(char **words, int count, bool as_json)
{
    if (count == 0) {
        fputs(usage, stderr);
        return STATUS_TROUBLE;
    }
    if (is(words[0], "doctor"))
        return doctor(words + 1, count - 1, as_json);
    if (is(words[0], "run"))
        return complain("run needs the Python package; use python -m wick run");
    if (!is(words[0], "inspect"))
        return complain("there is no command \"%s\"; use doctor or inspect", words[0]);
    if (as_json)
        return complain("--json is an option of doctor alone");
    return count == 2 ? inspect(words[1]) : complain("inspect takes one file, not %d", count - 1);
}

/* Options may stand anywhere before a "--". The other words are moved to the front. */
static int interpret(char **words, int count)
{
    bool as_json = false, takes_options = true;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (!takes_options || words[i][0] != '-') {
            words[kept++] = words[i];
        } else if (is(words[i], "--")) {
            takes_options = false;
        } else if (is(words[i], "--json")) {
            as_json = true;
        } else if (is(words[i], "--help") || is(words[i], "-h")) {
            fputs(usage, stdout);
            return STATUS_WELL;
        } else if (is(words[i], "--version")) {
            printf("wick %s\n", wk_version());
            return STATUS_WELL;
        } else {
            return complain("there is no option %s; see wick --help", words[i]);
        }
    }
    return dispatch(words, kept, as_json);
}

int command_run(int count, char **words)
{
    setlocale(LC_CTYPE, "");
    if (wk_set_host(&(wk_host){sizeof(wk_host), .warn = warn}) != WK_OK)
        return complain("%s", wk_error_message());
    int status = interpret(words, count);
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain("cannot write the output: %s", strerror(errno));
    return status;
}
