/* Zip archives over inputs and outputs, through minizip. */
#ifndef WICK_IO_ZIP_H
#define WICK_IO_ZIP_H

#include "io/input.h"
#include "io/output.h"

/* The sizes of the format's structures, without names and extra fields. */
enum {
    LOCAL_HEADER_BYTES = 30,
    ZIP64_FIELD_BYTES = 20,
    FIELD_HEADER_BYTES = 4,
    DIRECTORY_ENTRY_BYTES = 46,
    END_RECORD_BYTES = 22
};

enum { MOST_RECORDS = 10 * 1000 * 1000 };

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
    void *minizip;
    Output *output;
    int64_t records, directory_bytes;
} ZipWriter;

enum { RECORD_ALIGNMENT = 64 };

/* zip_end must follow, even if the call fails. */
ZipWriter zip_begin(Output *output);
void zip_add_bytes(ZipWriter *zip, const char *name, const void *data, int64_t bytes);
void zip_add_storage(ZipWriter *zip, const char *name, Storage *storage);
void zip_end(ZipWriter *zip);

#endif
