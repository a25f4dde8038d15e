/* Files: safetensors, NumPy's .npy, and IDX.
 *
 * A save is atomic: if it fails or is killed, a file that was at the path is still whole. A file
 * that is truncated, inconsistent or of another format is WK_ERROR_FORMAT, one that holds what wick
 * lacks is WK_ERROR_UNSUPPORTED, and one that the system refuses is WK_ERROR_FILE; the message
 * names the file and the cause. Other threads run meanwhile, and the interrupt hook is polled. */
#ifndef WICK_IO_H
#define WICK_IO_H

#include <wick/value.h>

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

/* A CPU tensor from a file in the format of MNIST, gzipped or not. */
WK_API wk_tensor wk_load_idx(const char *path);

#endif
