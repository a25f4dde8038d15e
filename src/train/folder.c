/* Finding and writing checkpoints. Whenever a process dies, one of the two files is whole. */
#include "train/folder.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "io/input.h"
#include "io/replace.h"
#include "train/ranks.h"
#include "train/snapshot.h"
#include "train/text.h"

#define NEWEST "checkpoint.pt"
#define PREVIOUS "previous.pt"

static const char *path_of(const Trainer *trainer, const char *file)
{
    const char *folder = trainer->options.checkpoint;
    bool has_slash = folder[0] && folder[strlen(folder) - 1] == '/';
    return text_format("%s%s%s", folder, has_slash ? "" : "/", file);
}

typedef struct Found {
    FileName name;
    Value *bytes, *tree; /* NULL unless it is sound */
    const char *damage;  /* NULL unless it is there and damaged */
} Found;

static Found read_checkpoint(const char *path)
{
    Found found = {file_name(path)};
    if (failed() || (access(path, F_OK) != 0 && errno == ENOENT))
        return found;
    Input *input = input_open(path);
    Value *bytes = input ? value_string(WK_VALUE_BYTES, NULL, input->size) : NULL;
    if (bytes)
        input_read(input, bytes->text, bytes->length);
    Value *tree = snapshot_open(bytes, found.name);
    wk_status status = current_call->failure.status;
    if (status == WK_ERROR_FORMAT || status == WK_ERROR_UNSUPPORTED)
        found.damage = text_format("%s", take_cause());
    else if (status == WK_OK)
        found = (Found){found.name, bytes, tree};
    return found;
}

static Found find_checkpoint(Trainer *trainer)
{
    const char *newest_path = path_of(trainer, NEWEST);
    if (make_folder(trainer->options.checkpoint))
        replace_remove_orphans(trainer->options.checkpoint);
    Found newest = read_checkpoint(newest_path);
    trainer->newest_is_sound = newest.tree != NULL;
    Found found = newest.tree ? newest : read_checkpoint(path_of(trainer, PREVIOUS));
    if (newest.damage && found.tree)
        host_warn("%s: the last checkpoint is damaged, so the run goes on from %s: %s",
                  current_call->name, found.name.text, newest.damage);
    else if (newest.damage || found.damage)
        fail(WK_ERROR_FORMAT,
             "the checkpoint is damaged and there is no sound one before it; to start again, "
             "delete it or give another folder: %s",
             newest.damage ? newest.damage : found.damage);
    if (!failed()) /* a folder that takes no files should not cost an epoch */
        output_open(newest_path);
    return found;
}

void folder_resume(Trainer *trainer)
{
    int64_t mark = temporaries_mark();
    Found found = trainer->rank == 0 ? find_checkpoint(trainer) : (Found){{"rank 0's checkpoint"}};
    found.bytes = ranks_share_bytes(trainer, found.bytes);
    if (found.bytes && !failed()) {
        const Value *tree = found.tree ? found.tree : snapshot_open(found.bytes, found.name);
        snapshot_check(trainer, tree, found.name);
        trainer->is_resuming = true;
        snapshot_restore(trainer, tree, false);
        trainer->is_resuming = false;
        progress_resumed(trainer, found.name.text);
    }
    temporaries_release(mark);
}

void folder_save(Trainer *trainer, const Value *snapshot)
{
    const char *newest = path_of(trainer, NEWEST), *previous = path_of(trainer, PREVIOUS);
    Output *output = failed() ? NULL : output_open(newest);
    if (!output)
        return;
    output_write(output, snapshot->text, snapshot->length);
    output->backup = trainer->newest_is_sound ? previous : NULL;
    output_commit(output);
    trainer->newest_is_sound = !failed();
}
