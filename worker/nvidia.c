/* Finding NVIDIA's libraries. */
#include "nvidia.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* `base` is taken literally, and `rest` is a pattern. */
static void *open_match(const char *base, const char *rest, const char *name, int major)
{
    char pattern[3 * PATH_MAX];
    size_t length = 0;
    for (; *base && length < 2 * PATH_MAX; base++) {
        if (strchr("*?[\\", *base))
            pattern[length++] = '\\';
        pattern[length++] = *base;
    }
    snprintf(pattern + length, sizeof pattern - length, "%s/lib%s.so.%d*", rest, name, major);
    glob_t found = {0};
    void *library = NULL;
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !library; i++)
        library = dlopen(found.gl_pathv[i], RTLD_LAZY);
    globfree(&found);
    return library;
}

/* In a wheel, this program is site-packages/wick/wick-worker. */
static void find_own_folder(char *folder)
{
    Dl_info program;
    bool is_found =
        dladdr((void *)find_own_folder, &program) && realpath(program.dli_fname, folder);
    *(is_found ? strrchr(folder, '/') : folder) = '\0';
}

void *nvidia_open_version(const char *name, int version)
{
    char own_folder[PATH_MAX], file[64];
    find_own_folder(own_folder);
    const char *const places[][2] = {{getenv("CUDA_HOME"), "/lib*"},
                                     {own_folder, "/../nvidia/*/lib"},
                                     {"/usr/local", "/cuda*/lib64"}};
    snprintf(file, sizeof file, "lib%s.so.%d", name, version);
    void *library = dlopen(file, RTLD_LAZY);
    for (int i = 0; i < COUNT_OF(places) && !library; i++)
        library = places[i][0] ? open_match(places[i][0], places[i][1], name, version) : NULL;
    return library;
}

void *nvidia_open(const char *name, int major)
{
    void *library = NULL;
    for (; major >= OLDEST_MAJOR && !library; major--)
        library = nvidia_open_version(name, major);
    return library;
}
