/* Reading zip archives. minizip reads the directory; a record's data goes from the file to its
 * destination, through zlib if it is compressed. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <minizip/unzip.h>

#include "io/inflate.h"
#include "io/zip.h"

enum { LONGEST_COMMENT = 0xFFFF, LONGEST_NAME = 1024 };

typedef struct Extent {
    uint64_t size, packed_size;
    uint64_t offset; /* of the record's header */
} Extent;

struct Archive {
    Input record; /* the one that is open */
    Input *file;
    unzFile minizip;
    Value *directory;     /* from names to offsets in minizip's directory */
    int64_t unread_bytes; /* of the file; records that overlap would run out of them */
    int64_t data_start;   /* of the record, in the file */
    Input *inflater;      /* NULL unless it is compressed */
    uLong crc, expected_crc;
};

static void *open_file(void *file, const void *path UNUSED, int mode UNUSED)
{
    return file;
}

static uLong read_file(void *context UNUSED, void *stream, void *data, uLong bytes)
{
    Input *file = stream;
    int64_t count = min_int((int64_t)bytes, input_left(file));
    return input_read(file, data, count) ? (uLong)count : 0;
}

static ZPOS64_T tell_file(void *context UNUSED, void *file)
{
    return (ZPOS64_T)((Input *)file)->position;
}

static long seek_file(void *context UNUSED, void *stream, ZPOS64_T offset, int origin)
{
    Input *file = stream;
    offset += origin == ZLIB_FILEFUNC_SEEK_END   ? file->size
              : origin == ZLIB_FILEFUNC_SEEK_CUR ? file->position
                                                 : 0;
    if (offset > (ZPOS64_T)file->size)
        return -1;
    file->position = (int64_t)offset;
    return 0;
}

static int close_file(void *context UNUSED, void *file UNUSED)
{
    return 0;
}

/* minizip asks after a short read, and would take the end of the file for zeros. */
static int has_error(void *context UNUSED, void *file UNUSED)
{
    return 1;
}

static void archive_clear(Object *object)
{
    unzClose(((Archive *)object)->minizip);
    object_release(((Archive *)object)->inflater);
}

/* minizip overlooks an end record that is cut short if a zip64 one comes before it. */
static bool check_end_record(Input *file)
{
    int64_t length = min_int(file->size, END_RECORD_BYTES + LONGEST_COMMENT);
    file->position = file->size - length;
    const char *tail = input_read_text(file, length);
    for (int64_t at = length - END_RECORD_BYTES; tail && at >= 0; at--) {
        if (memcmp(tail + at, "PK\5\6", 4) == 0)
            return true;
    }
    return fail_input(file, "is truncated: its %" PRId64 " bytes do not end with a zip directory",
                      file->size);
}

static void read_directory(Archive *archive)
{
    unz_global_info64 global = {0};
    unzGetGlobalInfo64(archive->minizip, &global);
    if (global.number_entry > MOST_RECORDS)
        fail_limit(archive->file, "records", MOST_RECORDS);
    int status = global.number_entry ? unzGoToFirstFile(archive->minizip) : UNZ_END_OF_LIST_OF_FILE;
    for (; status == UNZ_OK && !failed(); status = unzGoToNextFile(archive->minizip)) {
        char name[LONGEST_NAME + 1] = "";
        unzGetCurrentFileInfo64(archive->minizip, NULL, name, LONGEST_NAME, NULL, 0, NULL, 0);
        if (value_get(archive->directory, name))
            fail_input(archive->file, "is damaged: it has two records named \"%.80s\"", name);
        int64_t offset = (int64_t)unzGetOffset64(archive->minizip);
        value_set(archive->directory, name, value_integer(WK_VALUE_INT, offset));
    }
    /* With a count of 0xFFFF, minizip goes on until it meets what is not a record. */
    if (!failed() && (uint64_t)archive->directory->length < global.number_entry &&
        input_check_memory(archive->file))
        fail_input(archive->file, "is damaged: its zip directory breaks off");
}

Archive *archive_open(Input *file)
{
    static const ObjectType type = {.name = "an archive", .clear = archive_clear};
    Archive *archive = object_new(&type, sizeof *archive);
    if (!archive || !check_end_record(file))
        return NULL;
    zlib_filefunc64_def functions = {open_file, read_file,  NULL,      tell_file,
                                     seek_file, close_file, has_error, file};
    archive->file = file;
    archive->unread_bytes = file->size;
    archive->directory = value_new(WK_VALUE_DICT);
    errno = 0;
    archive->minizip = unzOpen2_64("", &functions);
    if (archive->minizip)
        read_directory(archive);
    else if (input_check_memory(file))
        fail_input(file, "is damaged: its zip directory cannot be read");
    return failed() ? NULL : archive;
}

const Value *archive_directory(const Archive *archive)
{
    return archive ? archive->directory : NULL;
}

static void fetch_from_record(Input *record, char *data, int64_t bytes)
{
    Archive *archive = (Archive *)record;
    archive->file->position = archive->data_start + record->position;
    input_read(archive->inflater ? archive->inflater : archive->file, data, bytes);
    if (failed())
        return;
    Call *detached = bytes == CHUNK_BYTES ? begin_slow_work() : NULL;
    archive->crc = crc32(archive->crc, (const Bytef *)data, (uInt)bytes);
    end_slow_work(detached);

    /* PyTorch can be told to write no checksums, and then writes zeros. */
    if (record->position + bytes == record->size && archive->expected_crc != 0 &&
        archive->crc != archive->expected_crc)
        fail_input(record, "is damaged: it fails its checksum");
}

/* Moves within the file, to where a later read fails if `offset` is outside it. */
static void move_to(Input *file, uint64_t offset)
{
    file->position = offset < (uint64_t)file->size ? (int64_t)offset : file->size;
}

/* Reads a record's sizes and offset from its entry in the directory. minizip 1.1 cannot be asked:
 * on 64-bit systems it overlooks the zip64 field, which has those that do not fit in 32 bits. */
static Extent read_extent(Input *file, int64_t entry, const unz_file_info64 *info)
{
    uint8_t fixed[DIRECTORY_ENTRY_BYTES] = {0};
    move_to(file, entry);
    input_read(file, fixed, sizeof fixed);
    uint64_t numbers[] = {little_endian(fixed + 24, 4), little_endian(fixed + 20, 4),
                          little_endian(fixed + 42, 4)};
    uint64_t field = file->position + info->size_filename, end = field + info->size_file_extra;
    while (field < end && !failed()) {
        move_to(file, field);
        bool is_zip64 = input_read_number(file, 2) == ZIP64_FIELD_ID;
        field += FIELD_HEADER_BYTES + input_read_number(file, 2);
        for (int i = 0; is_zip64 && i < COUNT_OF(numbers); i++)
            numbers[i] = numbers[i] == UINT32_MAX ? input_read_number(file, 8) : numbers[i];
    }
    return (Extent){.size = numbers[0], .packed_size = numbers[1], .offset = numbers[2]};
}

/* Moves past a record's header, which ends with the lengths of what follows it. */
static void skip_header(Archive *archive, uint64_t offset)
{
    Input *file = archive->file;
    uint8_t header[LOCAL_HEADER_BYTES] = {0};
    move_to(file, offset);
    if (input_read(file, header, sizeof header) && memcmp(header, "PK\3\4", 4) != 0)
        fail_input(&archive->record, "is damaged: it is not where the directory says");
    move_to(file, file->position + little_endian(header + 26, 2) + little_endian(header + 28, 2));
}

static void open_record(Archive *archive, int64_t entry, const unz_file_info64 *info)
{
    Input *record = &archive->record;
    Extent extent = read_extent(archive->file, entry, info);
    bool is_stored = info->compression_method == 0;
    if (extent.packed_size > (uint64_t)archive->unread_bytes ||
        (is_stored ? extent.size != extent.packed_size
                   : extent.size / LARGEST_DEFLATE_RATIO > extent.packed_size))
        fail_input(record, "is damaged: the file is too small for its %" PRIu64 " bytes",
                   extent.size);
    skip_header(archive, extent.offset);
    int64_t mark = temporaries_mark(), packed_size = (int64_t)extent.packed_size;
    object_assign(
        &archive->inflater,
        is_stored ? NULL : inflate_open(archive->file, packed_size, PACKING_DEFLATE, record->name));
    temporaries_release(mark);
    if (failed())
        return;
    record->size = (int64_t)extent.size;
    record->position = 0;
    record->fetch = fetch_from_record;
    archive->unread_bytes -= packed_size;
    archive->data_start = archive->file->position;
    archive->crc = 0;
    archive->expected_crc = info->crc;
}

Input *archive_record(Archive *archive, const char *name)
{
    if (failed())
        return NULL;
    Input *record = &archive->record;
    const Value *entry = value_get(archive->directory, name);
    snprintf(record->name.text, sizeof record->name.text, "%.170s (record %.70s)",
             archive->file->name.text, name);
    unz_file_info64 info = {0};
    if (!entry)
        fail_input(archive->file, "is damaged or incomplete: it has no record \"%.80s\"", name);
    else if (unzSetOffset64(archive->minizip, (ZPOS64_T)entry->integer) != UNZ_OK ||
             unzGetCurrentFileInfo64(archive->minizip, &info, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
        fail_input(record, "is damaged: its entry in the directory cannot be read");
    else if (info.flag & 1 || (info.compression_method && info.compression_method != Z_DEFLATED))
        fail_unsupported(record, "is encrypted, or compressed with something other than deflate");
    else
        open_record(archive, entry->integer, &info);
    return failed() ? NULL : record;
}
