/* Writing zip archives, with zip64 where sizes or counts need it. minizip's writer crashes when it
 * runs out of memory. */
#include <string.h>

#include <zlib.h>

#include "io/zip.h"

enum {
    PLAIN_VERSION = 20,
    ZIP64_VERSION = 45,
    FIRST_DAY_OF_1980 = 0x21,  /* a fixed date, so that equal contents give equal files */
    PADDING_FIELD_ID = 0x4246, /* PyTorch's */
    CHECKSUM_OFFSET = 14       /* in a local header */
};

typedef struct Number {
    uint64_t value;
    int size;
} Number;

#define WRITE_NUMBERS(output, ...) \
    write_numbers(output, (Number[]){__VA_ARGS__}, COUNT_OF(((Number[]){__VA_ARGS__})))

static void write_numbers(Output *output, const Number *numbers, int count)
{
    for (int i = 0; i < count; i++)
        output_write_number(output, numbers[i].value, numbers[i].size);
}

/* The largest number of a field says that a zip64 structure has the real one. */
static Number narrowed(int64_t value, int size)
{
    return (Number){min_int(value, size == 2 ? UINT16_MAX : UINT32_MAX), size};
}

typedef struct Record {
    Output *output;
    const char *name;
    int64_t bytes, offset;
    uLong checksum;
} Record;

/* What a local header and an entry of the directory both have, up to the end of their fixed part.
 */
static void write_description(Output *output, const Record *record, bool is_zip64,
                              int64_t extra_bytes)
{
    Number bytes = narrowed(is_zip64 ? INT64_MAX : record->bytes, 4);
    WRITE_NUMBERS(output, {is_zip64 ? ZIP64_VERSION : PLAIN_VERSION, 2}, {0, 2} /* flags */,
                  {0, 2} /* compression */, {0, 2} /* time */, {FIRST_DAY_OF_1980, 2},
                  {record->checksum, 4}, bytes, bytes, {strlen(record->name), 2}, {extra_bytes, 2});
}

/* The data is aligned by an extra field of padding. */
static Record open_record(ZipWriter *zip, const char *name, int64_t bytes)
{
    static const char zeros[RECORD_ALIGNMENT];
    if (zip->records++ == MOST_RECORDS)
        fail(WK_ERROR_VALUE, "a file holds at most %d records; join small tensors", MOST_RECORDS);
    Record record = {zip->output, name, bytes, failed() ? 0 : zip->output->position};
    bool is_zip64 = bytes >= UINT32_MAX;
    int64_t name_bytes = (int64_t)strlen(name);
    int64_t field_bytes = FIELD_HEADER_BYTES + (is_zip64 ? FIELD_HEADER_BYTES + 16 : 0);
    int64_t start = record.offset + LOCAL_HEADER_BYTES + name_bytes + field_bytes;
    int64_t padding = round_up(start, RECORD_ALIGNMENT) - start;
    output_write(zip->output, "PK\3\4", 4);
    write_description(zip->output, &record, is_zip64, field_bytes + padding);
    output_write(zip->output, name, name_bytes);
    if (is_zip64)
        WRITE_NUMBERS(zip->output, {ZIP64_FIELD_ID, 2}, {16, 2}, {bytes, 8}, {bytes, 8});
    WRITE_NUMBERS(zip->output, {PADDING_FIELD_ID, 2}, {padding, 2});
    output_write(zip->output, zeros, padding);
    return record;
}

static void write_chunk(void *context, const void *data, int64_t bytes)
{
    Record *record = context;
    record->checksum = crc32(record->checksum, data, (uInt)bytes);
    output_write(record->output, data, bytes);
}

static void close_record(const ZipWriter *zip, const Record *record)
{
    if (failed())
        return;
    Output *output = zip->output, *directory = zip->directory;
    output->position = record->offset + CHECKSUM_OFFSET;
    output_write_number(output, record->checksum, 4);
    output->position = output->size;

    bool is_zip64 = max_int(record->bytes, record->offset) >= UINT32_MAX;
    output_write(directory, "PK\1\2", 4);
    output_write_number(directory, 0, 2); /* the version that made it */
    write_description(directory, record, is_zip64, is_zip64 ? FIELD_HEADER_BYTES + 24 : 0);
    WRITE_NUMBERS(directory, {0, 2} /* comment */, {0, 2} /* disk */, {0, 6} /* attributes */,
                  narrowed(is_zip64 ? INT64_MAX : record->offset, 4));
    output_write(directory, record->name, (int64_t)strlen(record->name));
    if (is_zip64)
        WRITE_NUMBERS(directory, {ZIP64_FIELD_ID, 2}, {24, 2}, {record->bytes, 8},
                      {record->bytes, 8}, {record->offset, 8});
}

ZipWriter zip_begin(Output *output)
{
    return (ZipWriter){output, output_in_memory()};
}

void zip_add_bytes(ZipWriter *zip, const char *name, const void *data, int64_t bytes)
{
    Record record = open_record(zip, name, bytes);
    for (int64_t done = 0; done < bytes && !call_interrupted(); done += CHUNK_BYTES)
        write_chunk(&record, (const char *)data + done, min_int(bytes - done, CHUNK_BYTES));
    close_record(zip, &record);
}

void zip_add_storage(ZipWriter *zip, const char *name, Storage *storage)
{
    Record record = open_record(zip, name, storage->bytes);
    write_storage(storage, 0, storage->bytes, write_chunk, &record);
    close_record(zip, &record);
}

void zip_end(const ZipWriter *zip)
{
    if (failed())
        return;
    Output *output = zip->output;
    int64_t start = output->position, bytes = zip->directory->size, records = zip->records;
    output_write(output, zip->directory->buffer, bytes);
    if (records >= UINT16_MAX || start + bytes >= UINT32_MAX) {
        output_write(output, "PK\6\6", 4);
        WRITE_NUMBERS(output, {44, 8} /* the bytes that follow */, {ZIP64_VERSION, 2},
                      {ZIP64_VERSION, 2}, {0, 8} /* two disks */, {records, 8}, {records, 8},
                      {bytes, 8}, {start, 8});
        output_write(output, "PK\6\7", 4); /* says where that is */
        WRITE_NUMBERS(output, {0, 4} /* disk */, {start + bytes, 8}, {1, 4} /* disks */);
    }
    output_write(output, "PK\5\6", 4);
    WRITE_NUMBERS(output, {0, 4} /* two disks */, narrowed(records, 2), narrowed(records, 2),
                  narrowed(bytes, 4), narrowed(start, 4), {0, 2} /* comment */);
}
