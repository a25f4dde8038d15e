/* What the parts of the command share. */
#ifndef WICK_CLI_PARTS_H
#define WICK_CLI_PARTS_H

#include <stdbool.h>
#include <stdio.h>

#include <cjson/cJSON.h>
#include <wick/wick.h>

/* Exit statuses. Trouble is whatever keeps the command from giving its answer. */
enum { STATUS_WELL, STATUS_MISMATCH, STATUS_TROUBLE };

/* Examines the named devices, or all if there are none. */
int doctor(char **names, int count, bool as_json);

/* Prints what the doctor has found, for people. */
void print_report(const cJSON *report);

int inspect(const char *path);

/* Writes text from a file, a driver or the user with whatever could drive a terminal as \xNN. */
void put_text(const char *text, size_t length, FILE *stream);

/* Writes a line to standard error in that way, and returns STATUS_TROUBLE. */
__attribute__((format(printf, 1, 2))) int complain(const char *format, ...);

#endif
