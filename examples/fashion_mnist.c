/* Trains a classifier on Fashion-MNIST, saves it, loads it again and tests it.
 *
 *     fashion_mnist DATA_FOLDER MODEL_FILE */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <wick/wick.h>

enum { EPOCHS = 12, BATCH_SIZE = 128 };

typedef struct Dataset {
    wk_tensor images, labels;
} Dataset;

/* A failed handle passes through every call, so only statuses need checking. */
static void check(wk_status status)
{
    if (status != WK_OK) {
        fprintf(stderr, "fashion_mnist: %s\n", wk_error_message());
        exit(EXIT_FAILURE);
    }
}

static wk_tensor load_file(const char *folder, const char *part, const char *kind)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%s-ubyte", folder, part, kind);
    if (access(path, F_OK) != 0)
        snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, part, kind);
    return wk_load_idx(path);
}

static wk_tensor as_dtype(wk_tensor tensor, wk_dtype dtype)
{
    WK_OPTIONS(wk_to, options);
    options.dtype = dtype;
    return wk_to(tensor, &options);
}

static Dataset load_dataset(const char *folder, const char *part)
{
    wk_scope scope = wk_scope_begin();
    Dataset data = {wk_div(load_file(folder, part, "images-idx3"), wk_real(255), NULL),
                    as_dtype(load_file(folder, part, "labels-idx1"), WK_INT64)};
    check(wk_scope_keep(data.images));
    check(wk_scope_keep(data.labels));
    check(wk_scope_end(scope));
    return data;
}

static wk_module classifier(void)
{
    wk_module layers[6];
    layers[0] = wk_nn_flatten(NULL);
    layers[1] = wk_nn_linear(28 * 28, 512, NULL);
    layers[2] = wk_nn_relu();
    layers[3] = wk_nn_linear(512, 256, NULL);
    layers[4] = wk_nn_relu();
    layers[5] = wk_nn_linear(256, 10, NULL);
    return wk_nn_sequential(layers, 6, NULL);
}

static wk_status print(void *stream, const char *text)
{
    fputs(text, stream);
    fflush(stream);
    return WK_OK;
}

static void train(wk_module model, Dataset set)
{
    const wk_tensor *parameters;
    int64_t count, rows;
    check(wk_list_items(wk_module_parameters(model), &parameters, &count));
    check(wk_size(set.images, 0, &rows));
    wk_learner learner = {sizeof learner, model, wk_adamw(parameters, count, NULL),
                          .loss = WK_LOSS_CROSS_ENTROPY};
    wk_data data = {sizeof data, &set.images, 1, &set.labels, 1};

    WK_OPTIONS(wk_follow_schedule, each_update);
    each_update.every = WK_PERIOD_UPDATE;
    int64_t updates = EPOCHS * ((rows + BATCH_SIZE - 1) / BATCH_SIZE);
    wk_callback callbacks[] = {
        wk_metric("accuracy", NULL),
        wk_follow_schedule(wk_one_cycle_lr(0.003, updates, NULL), &each_update),
    };

    WK_OPTIONS(wk_fit, options);
    options.epochs = EPOCHS;
    options.batch_size = BATCH_SIZE;
    options.callbacks = callbacks;
    options.callback_count = 2;
    options.print = print;
    options.print_context = stdout;
    options.columns = isatty(STDOUT_FILENO) ? 80 : 0;
    check(wk_status_of(wk_fit(&learner, &data, &options)));
}

static double accuracy(wk_module model, Dataset set)
{
    wk_learner learner = {sizeof learner, model, .loss = WK_LOSS_CROSS_ENTROPY};
    wk_data data = {sizeof data, &set.images, 1, &set.labels, 1};
    wk_callback metric = wk_metric("accuracy", NULL);
    WK_OPTIONS(wk_fit, options);
    options.batch_size = BATCH_SIZE;
    options.callbacks = &metric;
    options.callback_count = 1;
    double value;
    check(
        wk_value_to_real(wk_value_get(wk_evaluate(&learner, &data, &options), "accuracy"), &value));
    return value;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: fashion_mnist DATA_FOLDER MODEL_FILE\n");
        return EXIT_FAILURE;
    }
    const char *folder = argv[1], *model_file = argv[2];
    wk_scope scope = wk_scope_begin();
    Dataset training = load_dataset(folder, "train"), test = load_dataset(folder, "t10k");

    check(wk_manual_seed(0));
    wk_module model = classifier();
    train(model, training);
    check(wk_save_safetensors(wk_module_state(model), WK_NO_VALUE, model_file));
    printf("saved %s\n", model_file);

    wk_module reloaded = classifier();
    check(wk_module_load_state(reloaded, wk_load_safetensors(model_file, WK_CPU)));
    printf("test accuracy %.4f\n", accuracy(reloaded, test));
    check(wk_scope_end(scope));
    return EXIT_SUCCESS;
}
