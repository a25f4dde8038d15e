/* Files: PyTorch's checkpoints, safetensors, NumPy's .npy and .npz, and IDX.
 *
 * A save is atomic: if it fails or is killed, a file that was at the path is still whole. A file
 * that is truncated, inconsistent or of another format is WK_ERROR_FORMAT, one that holds what wick
 * lacks is WK_ERROR_UNSUPPORTED, and one that the system refuses is WK_ERROR_FILE; the message
 * names the file and the cause. Other threads run meanwhile, and the interrupt hook is polled. */
#ifndef WICK_IO_H
#define WICK_IO_H

#include <wick/value.h>

/* Checkpoints: what `torch.save` writes and `torch.load` reads. Any value can be saved. Tensors
 * keep their strides, device and requires_grad, and views still share their storage, all of which
 * is saved. Loading runs no code: a Python object stays a WK_VALUE_OBJECT that describes it. */

WK_API WK_CHECKED wk_status wk_save(wk_value value, const char *path);

/* The file's contents, as a WK_VALUE_BYTES. */
WK_API wk_value wk_save_to_memory(wk_value value);

typedef struct wk_load_options {
    int64_t size;
    wk_device device; /* where every tensor goes; 0 is the device that it was saved from */

    /* May be NULL. Called for each storage with the name of the device that it was saved from, such
     * as "cuda:1". Returns where it goes, 0 to leave that to `device`, or -1 to fail the load with
     * WK_ERROR_CALLBACK. Neither it nor `context` is kept after the call. */
    wk_device (*map_location)(void *context, const char *location);
    void *context;
} wk_load_options;

WK_API void wk_load_options_init(wk_load_options *options, int64_t size);

/* Both also read the format that PyTorch wrote before version 1.6. `options` may be NULL. */
WK_API wk_value wk_load(const char *path, const wk_load_options *options);
WK_API wk_value wk_load_from_memory(const void *data, int64_t bytes,
                                    const wk_load_options *options);

/* Other formats */

/* Saves a dict from names to tensors. `metadata` is a dict from text to text, or absent. */
WK_API WK_CHECKED wk_status wk_save_safetensors(wk_value tensors, wk_value metadata,
                                                const char *path);

/* A dict from names to tensors on `device`, for which 0 is the CPU. */
WK_API wk_value wk_load_safetensors(const char *path, wk_device device);

/* A dict from text to text, empty if the file has no metadata. Reads only the header. */
WK_API wk_value wk_load_safetensors_metadata(const char *path);

WK_API WK_CHECKED wk_status wk_save_npy(wk_tensor tensor, const char *path);

/* A CPU tensor. An array in Fortran order keeps that layout, through its strides. */
WK_API wk_tensor wk_load_npy(const char *path);

/* A dict from names to CPU tensors, from a file that may be compressed. */
WK_API wk_value wk_load_npz(const char *path);

/* A CPU tensor from a file in the format of MNIST, gzipped or not. */
WK_API wk_tensor wk_load_idx(const char *path);

/* A file in any of these formats, which its contents tell, with every tensor on the CPU. A .npy or
 * IDX file gives a WK_VALUE_TENSOR. */
WK_API wk_value wk_load_any(const char *path);

#endif
