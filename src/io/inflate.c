/* Feeding zlib from an input. */
#include "io/inflate.h"

#include <zlib.h>

enum { FEED_BYTES = 32 << 10, GZIP_WINDOW_FLAG = 16 };

typedef struct Inflater {
    Input input;
    Input *file;
    int64_t next, end; /* the packed bytes in the file that zlib has not been given */
    z_stream stream;
    int status;
    Bytef feed[FEED_BYTES];
} Inflater;

static void inflater_clear(Object *object)
{
    inflateEnd(&((Inflater *)object)->stream);
}

static bool check_status(const Inflater *inflater)
{
    if (inflater->status == Z_MEM_ERROR)
        fail(WK_ERROR_MEMORY, "out of memory while unpacking %s", inflater->input.name.text);
    else if (inflater->status == Z_BUF_ERROR)
        fail_input(&inflater->input, "is truncated: its compressed data has no end");
    else if (inflater->status != Z_OK && inflater->status != Z_STREAM_END)
        fail_input(&inflater->input,
                   "is damaged: its compressed data is invalid or fails its checksum");
    return !failed();
}

/* Returns whether zlib has any packed bytes. */
static bool refill(Inflater *inflater)
{
    int64_t count = min_int(inflater->end - inflater->next, FEED_BYTES);
    if (inflater->stream.avail_in == 0) {
        inflater->file->position = inflater->next;
        input_read(inflater->file, inflater->feed, count);
        inflater->next += count;
        inflater->stream.next_in = inflater->feed;
        inflater->stream.avail_in = (uInt)count;
    }
    return inflater->stream.avail_in > 0;
}

/* Returns how many bytes there were. One stream may follow another, as they do in bgzip's files. */
static int64_t unpack(Inflater *inflater, char *data, int64_t bytes)
{
    z_stream *stream = &inflater->stream;
    stream->next_out = (Bytef *)data;
    stream->avail_out = (uInt)bytes;
    while (stream->avail_out > 0 && (refill(inflater) || inflater->status != Z_STREAM_END) &&
           !call_interrupted()) {
        if (inflater->status == Z_STREAM_END)
            inflateReset(stream);
        Call *detached = bytes >= FEED_BYTES ? begin_slow_work() : NULL;
        inflater->status = inflate(stream, Z_NO_FLUSH);
        end_slow_work(detached);
        check_status(inflater);
    }
    return bytes - stream->avail_out;
}

static void fetch_unpacked(Input *input, char *data, int64_t bytes)
{
    if (unpack((Inflater *)input, data, bytes) != bytes)
        fail_input(input, "is truncated: it unpacks to less than its header describes");
}

Input *inflate_open(Input *file, int64_t packed_bytes, Packing packing, FileName name)
{
    static const ObjectType type = {.name = "a compressed stream", .clear = inflater_clear};
    Inflater *inflater = input_has(file, packed_bytes) ? object_new(&type, sizeof *inflater) : NULL;
    if (!inflater)
        return NULL;
    inflater->input =
        (Input){inflater->input.object, name, saturating_mul(packed_bytes, LARGEST_DEFLATE_RATIO),
                .fetch = fetch_unpacked};
    inflater->file = file;
    inflater->next = file->position;
    inflater->end = file->position + packed_bytes;
    inflater->status = inflateInit2(
        &inflater->stream, packing == PACKING_GZIP ? MAX_WBITS + GZIP_WINDOW_FLAG : -MAX_WBITS);
    return check_status(inflater) ? &inflater->input : NULL;
}

void inflate_finish(Input *input)
{
    char extra;
    if (!failed() && unpack((Inflater *)input, &extra, 1) > 0)
        fail_input(input, "unpacks to more bytes than its header accounts for");
}
