/* The working folder of a trial. */
#ifndef WICK_TESTS_FAULTS_FOLDER_H
#define WICK_TESTS_FAULTS_FOLDER_H

#include "base/common.h"

/* A checksum of the names, kinds and contents of all that is in it but drafts. */
uint64_t folder_digest(void);

/* Deletes the drafts of saves and of the kernel cache, or only counts them. */
int folder_drafts(bool removes);

void folder_empty(void);

#endif
