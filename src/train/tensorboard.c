/* The history as TensorBoard's event files: checksummed records, each of which is one `Event` in
 * the wire format of protocol buffers. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "train/history.h"
#include "train/text.h"
#include "train/trainer.h"

enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

/* The numbers of the fields that are used, by message. */
enum {
    EVENT_TIME = 1,
    EVENT_STEP = 2,
    EVENT_FILE_VERSION = 3,
    EVENT_SUMMARY = 5,
    EVENT_SESSION = 7
};
enum { SUMMARY_VALUE = 1 };
enum { VALUE_TAG = 1, VALUE_NUMBER = 2 };
enum { SESSION_STATUS = 1, STATUS_START = 1 };

static void put_varint(Output *message, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        output_write_number(message, number | 0x80, 1);
    output_write_number(message, number, 1);
}

static void put_key(Output *message, int field, int wire)
{
    put_varint(message, (uint64_t)(field << 3 | wire));
}

static void put_bytes(Output *message, int field, const char *bytes, int64_t length)
{
    put_key(message, field, WIRE_BYTES);
    put_varint(message, (uint64_t)length);
    output_write(message, bytes, length);
}

static void put_message(Output *message, int field, const Output *inner)
{
    if (!failed())
        put_bytes(message, field, inner->buffer, inner->size);
}

/* CRC-32C, rotated and offset as the format asks. */
static uint32_t masked_checksum(const void *data, int64_t bytes)
{
    uint32_t crc = UINT32_MAX;
    for (int64_t i = 0; i < bytes; i++) {
        crc ^= ((const uint8_t *)data)[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
    }
    return (~crc >> 15 | ~crc << 17) + 0xA282EAD8;
}

static struct timespec wall_time(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

static void write_event(Output *file, int64_t step, int field, const Output *content)
{
    struct timespec now = wall_time();
    double seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    Output *event = output_in_memory();
    put_key(event, EVENT_TIME, WIRE_64_BITS);
    output_write(event, &seconds, sizeof seconds);
    put_key(event, EVENT_STEP, WIRE_VARINT);
    put_varint(event, (uint64_t)step);
    put_message(event, field, content);
    if (failed())
        return;
    output_write_number(file, (uint64_t)event->size, 8);
    output_write_number(file, masked_checksum(&event->size, 8), 4);
    output_write(file, event->buffer, event->size);
    output_write_number(file, masked_checksum(event->buffer, event->size), 4);
}

/* TensorBoard reads a folder's files in the order of their names. A session's start makes it forget
 * what earlier ones have for that epoch and later. */
static void start_file(Callback *callback, int64_t next_epoch)
{
    struct timespec now = wall_time();
    make_folder(callback->text->text);
    Value *path =
        value_text(text_format("%s/events.out.tfevents.%010lld.%09ld.%d", callback->text->text,
                               (long long)now.tv_sec, now.tv_nsec, (int)getpid()));
    object_assign(&callback->held, path);
    Output *file = path ? output_open_end(path->text) : NULL;
    Output *version = output_in_memory(), *session = output_in_memory();
    text_add(version, "brain.Event:2");
    put_key(session, SESSION_STATUS, WIRE_VARINT);
    put_varint(session, STATUS_START);
    write_event(file, 0, EVENT_FILE_VERSION, version);
    write_event(file, next_epoch, EVENT_SESSION, session);
    output_commit(file);
}

static void add_epoch(const Value *path, const Value *history, int64_t epoch)
{
    Output *summary = output_in_memory(), *file = output_open_end(path->text);
    for (int64_t i = 0; i < history->length; i++) {
        const Value *name = value_key_at(history, i);
        float number = (float)history_at(history, i, epoch);
        Output *value = output_in_memory();
        put_bytes(value, VALUE_TAG, name->text, name->length);
        put_key(value, VALUE_NUMBER, WIRE_32_BITS);
        output_write(value, &number, sizeof number);
        if (value_at(history, i)->length >= epoch)
            put_message(summary, SUMMARY_VALUE, value);
    }
    write_event(file, epoch, EVENT_SUMMARY, summary);
    output_commit(file);
}

static void write_log(Callback *callback, Trainer *trainer, wk_event event)
{
    if (trainer->rank > 0 || !trainer->is_fit)
        return;
    if (event == EVENT_READY)
        start_file(callback, trainer->position.epochs + 1);
    else
        add_epoch((const Value *)callback->held, trainer->history, trainer->epoch);
}

Callback *op_tensorboard_log(const char *folder)
{
    return callback_new("tensorboard_log", EVENT_READY | EVENT_EPOCH_RECORDED, write_log, folder,
                        NULL, 0);
}
