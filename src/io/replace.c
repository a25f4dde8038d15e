/* Making drafts, renaming them into place, and clearing away those that were left. */
#include "io/replace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/platform.h"
#include "io/file.h"

enum { MOST_LINKS = 40 };

/* A draft's name has the number of its process between these. */
#define DRAFT_PREFIX ".wick-"
#define DRAFT_SUFFIX ".part"

/* Replaces the last part of `path`, which has room for PATH_MAX, or all of it if `name` is
 * absolute. */
static bool replace_last_part(char *path, const char *name)
{
    const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
    size_t kept = slash ? (size_t)(slash + 1 - path) : 0;
    errno = ENAMETOOLONG;
    return (size_t)snprintf(path + kept, PATH_MAX - kept, "%s", name) < PATH_MAX - kept;
}

/* Renaming over a symbolic link would replace the link, so the file behind it is looked for. That
 * file need not exist yet. */
static bool follow_links(char *path)
{
    char target[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t length = readlink(path, target, sizeof target - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT;
        target[length] = '\0';
        if (!replace_last_part(path, target))
            return false;
    }
    errno = ELOOP;
    return false;
}

int replace_begin(const char *given, const struct stat *old, char *path, char *draft)
{
    path[0] = '\0';
    if (!replace_last_part(path, given) || !follow_links(path) ||
        (old && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0))
        return -1;
    int descriptor;
    do {
        char name[64];
        snprintf(name, sizeof name, DRAFT_PREFIX "%d-%" PRIx64 DRAFT_SUFFIX, (int)getpid(),
                 platform_nanoseconds());
        if (!replace_last_part(memcpy(draft, path, PATH_MAX), name))
            return -1;
        descriptor = open_descriptor(draft, O_WRONLY | O_CREAT | O_EXCL, old ? 0600 : 0666);
    } while (descriptor < 0 && errno == EEXIST);

    /* Only root may give a file away, and some file systems have no permissions. Where the group
     * cannot be kept, the new one gains nothing that others lack. */
    if (descriptor >= 0 && old) {
        bool keeps_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                           fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
        unsigned allowed = keeps_group ? 0777 : 0707 | (old->st_mode & 07) << 3;
        fchmod(descriptor, (mode_t)(old->st_mode & allowed));
    }
    return descriptor;
}

/* The draft reaches the disk before its name does, or a power cut could leave an empty file. Some
 * file systems report a full disk only at these steps. */
static bool close_draft(int descriptor)
{
    int status;
    do
        status = fsync(descriptor);
    while (status != 0 && errno == EINTR);
    bool is_written = status == 0 || errno == EINVAL;
    return close(descriptor) == 0 && is_written;
}

bool replace_finish(int descriptor, const char *path, const char *draft, const char *backup)
{
    if (!close_draft(descriptor) || (backup && rename(path, backup) != 0 && errno != ENOENT))
        return false;
    if (rename(draft, path) == 0)
        return true;
    int error_number = errno;
    if (backup)
        rename(backup, path);
    errno = error_number;
    return false;
}

static bool is_orphan(const char *name)
{
    if (strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) != 0 ||
        strcmp(strrchr(name, '.'), DRAFT_SUFFIX) != 0)
        return false;
    long process = strtol(name + strlen(DRAFT_PREFIX), NULL, 10);
    return process > 0 && process <= INT_MAX && kill((pid_t)process, 0) != 0 && errno == ESRCH;
}

void replace_remove_orphans(const char *folder)
{
    Call *detached = begin_slow_work();
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (is_orphan(entry->d_name))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    if (listing)
        closedir(listing);
    end_slow_work(detached);
}
