/* Prints the float32 GFLOP/s that WICK_NUM_THREADS threads reach with nothing but multiply-adds. */
#include <stdio.h>
#include <stdlib.h>

#include "api/library.h"
#include "cpu/isa.h"
#include "machine.h"

int main(void)
{
    Call call;
    library_enter(&call, "bench_peak");
    if (isa_choose())
        printf("%.1f\n", machine_peak());
    if (call_end(&call) == WK_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", wk_error_message());
    return EXIT_FAILURE;
}
