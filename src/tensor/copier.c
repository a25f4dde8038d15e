/* Gathering the copies that are of one run of memory. */
#include "tensor/copier.h"

#include "tensor/primitives.h"

/* Beyond these, a write from the host is quicker than a fill for each. */
enum { MOST_WORDS = MOST_GATHERED / 2 };

static Operand flat_operand(Access access, const Storage *storage, DType dtype, int64_t offset,
                            int64_t count)
{
    return (Operand){access, dtype, 1, storage->id, offset, .shape = {count}, .strides = {1}};
}

static void gather(Copier *copier, Operand out, Operand in)
{
    if (copier->count == MOST_GATHERED ||
        (copier->count > 0 && storage_from_id(copier->launches[0]->operands->buffer)->device !=
                                  storage_from_id(out.buffer)->device))
        copier_flush(copier);
    Launch *launch = temporary_array(1, offsetof(Launch, operands) + 2 * sizeof(Operand));
    if (!launch)
        return;
    launch_init(launch, KERNEL_COPY, 0, out.dtype);
    launch->operands[launch->operand_count++] = out;
    launch->operands[launch->operand_count++] = in;
    copier->launches[copier->count++] = launch;
}

void copier_add(Copier *copier, Tensor *out, Tensor *in)
{
    if (!failed() && device_of(out)->backend->run_all && device_of(in) == device_of(out) &&
        out->is_contiguous && in->is_contiguous && out->storage != in->storage && out->numel > 0)
        gather(copier,
               flat_operand(ACCESS_WRITE, out->storage, out->dtype, out->offset, out->numel),
               flat_operand(ACCESS_READ, in->storage, in->dtype, in->offset, in->numel));
    else
        run_copy(out, in);
}

void copier_write(Copier *copier, Storage *storage, const uint64_t *words, int64_t bytes)
{
    int64_t count = bytes / (int64_t)sizeof *words;
    if (!storage->device->backend->run_all || count > MOST_WORDS) {
        storage_write(storage, 0, words, bytes);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        gather(copier, flat_operand(ACCESS_WRITE, storage, WK_INT64, i, 1),
               (Operand){ACCESS_IMMEDIATE, WK_INT64, 1, .immediate.int64 = (int64_t)words[i],
                         .shape = {1}});
}

void copier_flush(Copier *copier)
{
    launch_submit_all(copier->launches, copier->count);
    copier->count = 0;
}
