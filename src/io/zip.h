/* Zip archives over inputs and outputs. */
#ifndef WICK_IO_ZIP_H
#define WICK_IO_ZIP_H

#include "io/input.h"
#include "io/output.h"

/* The sizes of the format's structures, without names and extra fields. */
enum {
    LOCAL_HEADER_BYTES = 30,
    FIELD_HEADER_BYTES = 4,
    DIRECTORY_ENTRY_BYTES = 46,
    END_RECORD_BYTES = 22
};

enum { ZIP64_FIELD_ID = 1, MOST_RECORDS = 10 * 1000 * 1000 };

/* Reading. The call holds the archive. */

typedef struct Archive Archive;

/* Reads the directory of a file or of memory. NULL after failing, which the rest accept. */
Archive *archive_open(Input *file);

/* A dict whose keys are the records' names, in their order. */
const Value *archive_directory(const Archive *archive);

/* A record's contents, to be read once from start to end before the next record is opened. The read
 * that reaches the end verifies the checksum. NULL after failing, as when there is no such record.
 */
Input *archive_record(Archive *archive, const char *name);

/* Writing. Records are not compressed, and their data is aligned for readers that map the file. */

typedef struct ZipWriter {
    Output *output;
    Output *directory; /* in memory, until the end */
    int64_t records;
} ZipWriter;

enum { RECORD_ALIGNMENT = 64 };

ZipWriter zip_begin(Output *output);
void zip_add_bytes(ZipWriter *zip, const char *name, const void *data, int64_t bytes);
void zip_add_storage(ZipWriter *zip, const char *name, Storage *storage);
void zip_end(const ZipWriter *zip);

#endif
