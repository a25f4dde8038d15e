/* Replacing a file atomically, by a draft beside it that is renamed over it. */
#ifndef WICK_IO_REPLACE_H
#define WICK_IO_REPLACE_H

#include <sys/stat.h>

#include "base/common.h"

/* Creates a draft, with the owner and permissions of `old` if there is a file at `given`. Writes
 * where that is, past any symbolic links, to `path`, and the draft's place to `draft`; both have
 * PATH_MAX bytes. Returns the descriptor, or -1 with errno set. Needs no lock. */
int replace_begin(const char *given, const struct stat *old, char *path, char *draft);

/* Closes the draft and puts it in place, or returns false with errno set. The file that was there
 * moves to `backup`, unless that is NULL. Needs no lock. */
bool replace_finish(int descriptor, const char *path, const char *draft, const char *backup);

/* Deletes the drafts that processes have left in `folder` by being killed. It cannot fail. */
void replace_remove_orphans(const char *folder);

#endif
