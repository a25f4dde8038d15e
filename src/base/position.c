/* Where messages start counting. */
#include "base/position.h"

int first_position;
