/* A temporary folder, and whole files in it. */
#include "support/scratch.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/test.h"

static char folder[32];

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *place UNUSED)
{
    return remove(path);
}

__attribute__((destructor)) static void remove_folder(void)
{
    if (folder[0])
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void enter_empty_folder(void)
{
    remove_folder();
    snprintf(folder, sizeof folder, "/tmp/wick-test-XXXXXX");
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
}

int count_files(void)
{
    int count = 0;
    DIR *listing = opendir(".");
    while (listing && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    return count - 2; /* "." and ".." */
}

const char *write_file(const char *path, const void *data, int64_t bytes)
{
    remove(path); /* some file systems flush a file that is truncated and rewritten */
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, (size_t)bytes, file), bytes);
    assert_int_equal(fclose(file), 0);
    return path;
}

char *read_file(const char *path, int64_t *bytes)
{
    static char contents[1 << 16];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t count = fread(contents, 1, sizeof contents - 1, file);
    contents[count] = '\0';
    if (bytes)
        *bytes = (int64_t)count;
    assert_true(feof(file));
    fclose(file);
    return contents;
}
