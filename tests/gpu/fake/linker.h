/* A link between the workers of one machine, through files in the folder FAKE_LINK. */
#ifndef WICK_TESTS_FAKE_LINKER_H
#define WICK_TESTS_FAKE_LINKER_H

#include "driver.h"

const Linker *fake_linker(const Driver *driver, bool does_nothing);

#endif
