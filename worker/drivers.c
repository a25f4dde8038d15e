/* The drivers that the worker has. */
#include "driver.h"

const Driver *driver_find(const char *name)
{
    if (strcmp(name, "cuda") == 0)
        return &cuda_driver;
    return strcmp(name, "opencl") == 0 ? &opencl_driver : NULL;
}
