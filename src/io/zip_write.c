/* Writing zip archives, with zip64 where sizes or counts need it. */
#include <string.h>

#include <minizip/zip.h>

#include "io/zip.h"

static void *open_output(void *output, const void *path UNUSED, int mode UNUSED)
{
    return output;
}

/* A failure stays with the call. minizip is not told, as it leaks on some of its error paths. */
static uLong write_output(void *context UNUSED, void *output, const void *data, uLong bytes)
{
    output_write(output, data, (int64_t)bytes);
    return bytes;
}

static ZPOS64_T tell_output(void *context UNUSED, void *output)
{
    return (ZPOS64_T)((Output *)output)->position;
}

/* minizip seeks only from the start, to complete a record's header and to come back. */
static long seek_output(void *context UNUSED, void *output, ZPOS64_T offset, int origin UNUSED)
{
    ((Output *)output)->position = (int64_t)offset;
    return 0;
}

static int report_nothing(void *context UNUSED, void *output UNUSED)
{
    return 0;
}

/* Nothing but memory can fail minizip. */
static void check(bool succeeded)
{
    if (!succeeded)
        fail(WK_ERROR_MEMORY, "out of memory while writing the zip archive");
}

ZipWriter zip_begin(Output *output)
{
    zlib_filefunc64_def functions = {open_output, NULL,           write_output,   tell_output,
                                     seek_output, report_nothing, report_nothing, output};
    void *minizip = failed() ? NULL : zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &functions);
    check(minizip != NULL);
    return (ZipWriter){minizip, output};
}

/* The data is aligned by an extra field of padding, with the id that PyTorch gives it. The date is
 * fixed, so that equal contents give equal files. */
static void open_record(ZipWriter *zip, const char *name, int64_t bytes)
{
    if (zip->records == MOST_RECORDS)
        fail(WK_ERROR_VALUE, "a file holds at most %d records; join small tensors", MOST_RECORDS);
    if (failed())
        return;
    bool is_zip64 = bytes >= UINT32_MAX;
    int64_t name_bytes = (int64_t)strlen(name);
    int64_t start = zip->output->position + LOCAL_HEADER_BYTES + name_bytes +
                    (is_zip64 ? ZIP64_FIELD_BYTES : 0) + FIELD_HEADER_BYTES;
    uint8_t padding = (uint8_t)(round_up(start, RECORD_ALIGNMENT) - start);
    uint8_t field[FIELD_HEADER_BYTES + RECORD_ALIGNMENT] = {'F', 'B', padding};
    zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    check(zipOpenNewFileInZip64(zip->minizip, name, &info, field, FIELD_HEADER_BYTES + padding,
                                NULL, 0, NULL, 0, 0, is_zip64) == ZIP_OK);
    zip->records++;
    zip->directory_bytes += DIRECTORY_ENTRY_BYTES + name_bytes;
}

static void write_chunk(void *minizip, const void *data, int64_t bytes)
{
    check(zipWriteInFileInZip(minizip, data, (unsigned)bytes) == ZIP_OK);
}

static void close_record(ZipWriter *zip)
{
    check(failed() || zipCloseFileInZip(zip->minizip) == ZIP_OK);
}

void zip_add_bytes(ZipWriter *zip, const char *name, const void *data, int64_t bytes)
{
    open_record(zip, name, bytes);
    for (int64_t done = 0; done < bytes && !call_interrupted(); done += CHUNK_BYTES)
        write_chunk(zip->minizip, (const char *)data + done, min_int(bytes - done, CHUNK_BYTES));
    close_record(zip);
}

void zip_add_storage(ZipWriter *zip, const char *name, Storage *storage)
{
    open_record(zip, name, storage->bytes);
    write_storage(storage, 0, storage->bytes, write_chunk, zip->minizip);
    close_record(zip);
}

/* Old versions of minizip write the zip64 end records only for large files, not for many records,
 * and other readers then miss all but the first 65,535. This writes them over the plain one. */
static void write_zip64_end(const ZipWriter *zip, int64_t directory_start)
{
    uint64_t records = (uint64_t)zip->records, bytes = (uint64_t)zip->directory_bytes;
    uint64_t start = (uint64_t)directory_start;
    const struct {
        uint64_t value;
        int size;
    } fields[] = {
        /* The zip64 end record: its length, two versions, two disks, and the directory. */
        {0x06064B50, 4},
        {44, 8},
        {45, 2},
        {45, 2},
        {0, 8},
        {records, 8},
        {records, 8},
        {bytes, 8},
        {start, 8},
        /* Its locator: a disk, its offset, and how many disks there are. */
        {0x07064B50, 4},
        {0, 4},
        {start + bytes, 8},
        {1, 4},
        /* The plain end record: two disks, two counts that defer, the directory, no comment. */
        {0x06054B50, 4},
        {0, 4},
        {UINT32_MAX, 4},
        {bytes, 4},
        {start, 4},
        {0, 2}};
    zip->output->position = directory_start + zip->directory_bytes;
    for (int i = 0; i < COUNT_OF(fields); i++)
        output_write_number(zip->output, fields[i].value, fields[i].size);
}

void zip_end(ZipWriter *zip)
{
    if (!zip->minizip)
        return;
    int64_t directory_start = zip->output->position;
    check(zipClose(zip->minizip, NULL) == ZIP_OK);
    bool has_plain_end_only =
        zip->output->size == directory_start + zip->directory_bytes + END_RECORD_BYTES;
    if (zip->records >= UINT16_MAX && has_plain_end_only)
        write_zip64_end(zip, directory_start);
}
