/* The narrow interface to a vendor's driver. A worker uses one driver, and opens one device. */
#ifndef WICK_WORKER_DRIVER_H
#define WICK_WORKER_DRIVER_H

#include "gpu/protocol.h"

/* Bytes from malloc. */
typedef struct Binary {
    void *data;
    size_t bytes;
} Binary;

/* The commands of a link between devices. `invitation` is NULL if another worker makes it. */
typedef struct Linker {
    bool (*prepare)(Invitation *invitation);
    bool (*join)(const Invitation *invitation, int rank, int size);
    bool (*collect)(void *buffer, const Collective *collective);
    bool (*merge)(void);
} Linker;

/* A function that returns false, 0 or NULL has said why with `complain`. */
typedef struct Driver {
    /* Loads the driver, and counts its devices. It comes first, and once. */
    int (*start)(void);
    bool (*describe)(int index, DeviceFacts *facts);
    bool (*open)(int index, DeviceFacts *facts); /* adds the libraries */

    /* Says where every read will go, so that the driver may lock those pages. May be NULL. */
    void (*expect_reads)(void *data, size_t bytes);

    void *(*allocate)(int64_t bytes);
    bool (*release)(void *buffer);

    /* These have finished with `data` when they return. */
    bool (*write)(void *buffer, int64_t offset, const void *data, int64_t bytes);
    bool (*read)(void *buffer, int64_t offset, void *data, int64_t bytes);

    /* Each gives a kernel. `compile` also gives, if it can, a binary that `load` takes. */
    void *(*compile)(const char *source, Binary *binary);
    void *(*load)(Binary binary);

    /* Gives only that binary, and may run on several threads at once. May be NULL. */
    Binary (*translate)(const char *source);

    /* Work runs in the order in which it is queued. */
    bool (*launch)(void *kernel, const Command *command, void *const *buffers,
                   const void *arguments);
    bool (*multiply)(const Product *product, void *const *buffers);      /* if there is a library */
    bool (*plan)(const ConvolutionForm *form, int64_t *workspace_bytes); /* or a convolver */
    bool (*convolve)(const LibraryConvolution *convolution, void *const *buffers);
    void (*flush)(void); /* no more is coming for now; may be NULL */
    bool (*wait)(void);

    /* These may all be NULL. Work that is queued between the first two does not run, but becomes
     * the graph that `end_graph` gives if it `is_whole`. A graph may be freed while it is running.
     */
    bool (*begin_graph)(void);
    void *(*end_graph)(bool is_whole);
    bool (*run_graph)(void *graph);
    void (*free_graph)(void *graph);

    const Linker *linker; /* may be NULL */
} Driver;

extern const Driver cuda_driver, opencl_driver;

/* The driver with this name, or NULL. */
const Driver *driver_find(const char *name);

/* Notes why something has failed, in place of any earlier reason, and returns false. */
PRINTF_LIKE(1, 2) bool complain(const char *format, ...);
const char *last_complaint(void);

/* A function of a library that is opened at run time, and the pointer that is to hold it. */
typedef struct Import {
    const char *name;
    void *pointer;
} Import;

/* A list of functions is a macro that applies its argument to each (result, name, parameters). */
#define DECLARE_IMPORT(result, name, parameters) static result(*name) parameters;
#define LIST_IMPORT(result, name, parameters) {#name, &name},

/* Fills in every pointer from `library`, which came from dlopen, or complains. */
bool import_functions(void *library, const Import *imports, int count);

#endif
