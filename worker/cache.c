/* One file for each entry: its content, then a checksum. It gets its name only when it is whole. */
#include "cache.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_ENTRY = 256 << 20 };

#ifdef __APPLE__
#define HOME_CACHE "/Library/Caches/wick"
#else
#define HOME_CACHE "/.cache/wick"
#endif

static bool find_entry(uint64_t key, char *path)
{
    static const char *const places[][2] = {
        {"WICK_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/wick"}, {"HOME", HOME_CACHE}};
    for (int i = 0; i < COUNT_OF(places); i++) {
        const char *base = getenv(places[i][0]);
        if (base && base[0])
            return snprintf(path, PATH_MAX, "%s%s/%016" PRIx64, base, places[i][1], key) < PATH_MAX;
    }
    return false;
}

static Binary read_checked(FILE *file, uint64_t key)
{
    struct stat status;
    uint64_t checksum;
    if (fstat(fileno(file), &status) != 0 || status.st_size <= (off_t)sizeof checksum ||
        status.st_size > LARGEST_ENTRY)
        return (Binary){0};
    size_t bytes = (size_t)status.st_size - sizeof checksum;
    void *data = malloc(bytes);
    if (data && fread(data, bytes, 1, file) == 1 &&
        fread(&checksum, sizeof checksum, 1, file) == 1 && checksum == hash_bytes(key, data, bytes))
        return (Binary){data, bytes};
    free(data);
    return (Binary){0};
}

Binary cache_read(uint64_t key)
{
    char path[PATH_MAX];
    FILE *file = find_entry(key, path) ? fopen(path, "rb") : NULL;
    if (!file)
        return (Binary){0};
    Binary content = read_checked(file, key);
    fclose(file);
    return content;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

void cache_write(uint64_t key, Binary content)
{
    char path[PATH_MAX], draft[PATH_MAX + sizeof ".XXXXXX"];
    if (!find_entry(key, path))
        return;
    make_folders(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkstemp(draft);
    if (file < 0)
        return;
    uint64_t checksum = hash_bytes(key, content.data, content.bytes);
    bool is_whole = write(file, content.data, content.bytes) == (ssize_t)content.bytes &&
                    write(file, &checksum, sizeof checksum) == sizeof checksum;
    if (close(file) != 0 || !is_whole || rename(draft, path) != 0)
        unlink(draft);
}
