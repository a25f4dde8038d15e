/* Walks over the working folder. */
#include "folder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "gpu/protocol.h"
#include "jobs.h"

static uint64_t total;

static uint64_t walk(int (*visit)(const char *, const struct stat *, int, struct FTW *))
{
    total = 0;
    if (nftw(".", visit, 8, FTW_DEPTH | FTW_PHYS) != 0)
        object("the folder cannot be walked");
    return total;
}

static bool is_draft(const char *name)
{
    return fnmatch(".wick-*", name, 0) == 0 || fnmatch("????????????????.??????", name, 0) == 0;
}

static int add_digest(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    static char contents[1 << 16];
    if (kind == FTW_DP || strstr(path, VARYING_FOLDER) || is_draft(path + place->base))
        return 0;
    int file = open(path, O_RDONLY);
    ssize_t bytes = read(file, contents, sizeof contents);
    close(file);
    if (bytes < 0 || bytes == sizeof contents)
        return -1;
    total += hash_bytes(hash_bytes(status->st_mode & S_IFMT, path, strlen(path)), contents,
                        (size_t)bytes);
    return 0;
}

uint64_t folder_digest(void)
{
    return walk(add_digest);
}

static bool removes_drafts;

static int add_draft(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                     struct FTW *place)
{
    if (!is_draft(path + place->base))
        return 0;
    total++;
    return removes_drafts ? remove(path) : 0;
}

int folder_drafts(bool removes)
{
    removes_drafts = removes;
    return (int)walk(add_draft);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *place)
{
    return place->level > 0 ? remove(path) : 0;
}

void folder_empty(void)
{
    walk(remove_entry);
}
