/* Where the linker puts this test between two of wick's own files. */
#ifndef WICK_TESTS_CALLS_SEAMS_H
#define WICK_TESTS_CALLS_SEAMS_H

/* Callers that share tensors race on their elements, which is their own doing. From now on new
 * tensors have their elements, and nothing else, in a region where TSan reports no races. */
void allow_races_on_elements(void);

#endif
