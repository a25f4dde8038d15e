/* The signatures of the formats that wick reads, and of what is often found in their place. */
#include "io/format.h"

#include <string.h>

#define AT(offset, signature) offset, signature, sizeof(signature) - 1
#define OLD_CHECKPOINT_NUMBER "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"

/* Anything shorter may be the beginning of a format with a long signature. */
enum { SHORTEST_GUESS = 2 + sizeof OLD_CHECKPOINT_NUMBER };

enum { TAR_SIGNATURE_AT = 257 };

/* The first match counts. A safetensors file begins with any number, so it comes first. */
static const struct {
    Format format;
    int offset;
    const char *signature;
    size_t length;
} signatures[] = {
    {FORMAT_SAFETENSORS, AT(4, "\0\0\0\0{\"")},
    {FORMAT_SAFETENSORS, AT(4, "\0\0\0\0{}")},
    {FORMAT_NPY, AT(0, "\x93NUMPY")},
    {FORMAT_ZIP, AT(0, "PK\3\4")},
    {FORMAT_ZIP, AT(0, "PK\5\6")},
    {FORMAT_OLD_CHECKPOINT, AT(2, OLD_CHECKPOINT_NUMBER)},
    {FORMAT_OLD_CHECKPOINT, AT(11, OLD_CHECKPOINT_NUMBER)}, /* after a frame, in protocol 4 */
    {FORMAT_GZIP, AT(0, "\x1f\x8b\x08")},
    {FORMAT_HDF5, AT(0, "\x89HDF")},
    {FORMAT_GGUF, AT(0, "GGUF")},
};

static const char *const descriptions[][2] = {
    [FORMAT_EMPTY] = {"empty", "its download or save may have failed"},
    [FORMAT_SAFETENSORS] = {"a safetensors file", "load it as one"},
    [FORMAT_NPY] = {"a NumPy .npy file", "load it as one"},
    [FORMAT_ZIP] = {"a zip archive",
                    "if it is a PyTorch checkpoint or a .npz file, load it as one"},
    [FORMAT_OLD_CHECKPOINT] = {"a PyTorch checkpoint", "load it as one"},
    [FORMAT_PICKLE] = {"a plain Python pickle", "read it with Python's pickle if you trust it"},
    [FORMAT_IDX] = {"an IDX file", "load it as one"},
    [FORMAT_GZIP] = {"compressed with gzip", "unpack it first"},
    [FORMAT_TAR] = {"a tar archive", "unpack it, or if it is a checkpoint from PyTorch 0.1, have "
                                     "PyTorch load it and save it again"},
    [FORMAT_HDF5] = {"an HDF5 file", "wick does not read those"},
    [FORMAT_GGUF] = {"a GGUF file", "wick does not read those"},
    [FORMAT_LFS_POINTER] = {"a Git LFS pointer", "fetch the real file with `git lfs pull`"},
    [FORMAT_MARKUP] = {"an HTML or XML page", "a download probably saved an error page"},
    [FORMAT_JSON] = {"JSON text", "it may be an index of shards, or a download's error message"},
};

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Text, and formats whose signature could be another's data. `head` ends with zeros. */
static Format guess(const uint8_t *head, int64_t size)
{
    static const char byte_order_mark_or_space[] = "\xEF\xBB\xBF \t\r\n";
    const char *text = (const char *)head + strspn((const char *)head, byte_order_mark_or_space);
    if (memcmp(head + 4, "\0\0\0\0{", 5) == 0 && (head[0] || head[1]))
        return FORMAT_SAFETENSORS;
    if (head[0] == 0 && head[1] == 0 && head[2] >= 0x08 && head[2] <= 0x0E)
        return FORMAT_IDX;
    if (size < SHORTEST_GUESS)
        return FORMAT_UNKNOWN;
    if (head[0] == 0x80 && head[1] >= 2 && head[1] <= 5)
        return FORMAT_PICKLE;
    if (begins_with((const char *)head + TAR_SIGNATURE_AT, "ustar"))
        return FORMAT_TAR;
    if (begins_with(text, "version https://git-lfs"))
        return FORMAT_LFS_POINTER;
    if (strlen((const char *)head) < 8) /* binary, whatever its first byte looks like */
        return FORMAT_UNKNOWN;
    return *text == '<' ? FORMAT_MARKUP : *text == '{' ? FORMAT_JSON : FORMAT_UNKNOWN;
}

Format format_of(Input *input)
{
    uint8_t head[512] = {0};
    if (failed())
        return FORMAT_UNKNOWN;
    input->position = 0;
    if (!input_read(input, head, min_int(input->size, sizeof head - 1)))
        return FORMAT_UNKNOWN;
    input->position = 0;
    for (int i = 0; i < COUNT_OF(signatures); i++) {
        if (memcmp(head + signatures[i].offset, signatures[i].signature, signatures[i].length) == 0)
            return signatures[i].format;
    }
    return input->size == 0 ? FORMAT_EMPTY : guess(head, input->size);
}

bool fail_format(Input *input, const char *wanted)
{
    Format format = format_of(input);
    if (failed())
        return false;
    if (format == FORMAT_UNKNOWN)
        return fail_input(input, "is not %s, or is truncated or damaged within its first bytes",
                          wanted);
    return fail_input(input, "is %s, not %s; %s", descriptions[format][0], wanted,
                      descriptions[format][1]);
}
