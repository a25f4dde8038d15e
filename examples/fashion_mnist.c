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
    int64_t count;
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
    Dataset data = {load_file(folder, part, "images-idx3"),
                    as_dtype(load_file(folder, part, "labels-idx1"), WK_INT64)};
    check(wk_size(data.images, 0, &data.count));
    data.labels = wk_view(data.labels, &data.count, 1); /* fails unless each image has one */
    check(wk_status_of(data.labels));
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

/* The pixels stay bytes until a batch of them is needed. */
static wk_tensor classify(wk_module model, wk_tensor images)
{
    return wk_forward(model, wk_div(images, wk_real(255), NULL));
}

static int64_t batch_size_at(Dataset data, int64_t first)
{
    return data.count - first < BATCH_SIZE ? data.count - first : BATCH_SIZE;
}

/* Returns the mean loss. */
static double train_epoch(wk_module model, wk_optimizer optimizer, wk_schedule schedule,
                          Dataset data)
{
    wk_scope epoch = wk_scope_begin();
    wk_tensor order = wk_randperm(data.count, NULL);
    double total = 0;
    for (int64_t first = 0; first < data.count; first += BATCH_SIZE) {
        wk_scope step = wk_scope_begin();
        wk_tensor batch = wk_narrow(order, 0, first, batch_size_at(data, first));
        wk_tensor logits = classify(model, wk_index_select(data.images, 0, batch));
        wk_tensor loss = wk_cross_entropy(logits, wk_index_select(data.labels, 0, batch), NULL);
        check(wk_optimizer_zero_grad(optimizer));
        check(wk_backward(loss));
        check(wk_optimizer_step(optimizer));
        check(wk_schedule_step(schedule, NULL));
        double value;
        check(wk_item(loss, &value));
        total += value * (double)batch_size_at(data, first);
        check(wk_scope_end(step));
    }
    check(wk_scope_end(epoch));
    return total / (double)data.count;
}

static void train(wk_module model, Dataset data)
{
    const wk_tensor *parameters;
    int64_t count;
    check(wk_list_items(wk_module_parameters(model), &parameters, &count));
    wk_optimizer optimizer = wk_adamw(parameters, count, NULL);
    int64_t batches = (data.count + BATCH_SIZE - 1) / BATCH_SIZE;
    wk_schedule schedule = wk_one_cycle_lr(0.003, EPOCHS * batches, NULL);
    check(wk_schedule_attach(schedule, optimizer));
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        double loss = train_epoch(model, optimizer, schedule, data);
        printf("epoch %2d of %d: loss %.4f\n", epoch, EPOCHS, loss);
        fflush(stdout);
    }
}

static double accuracy(wk_module model, Dataset data)
{
    check(wk_module_train(model, 0));
    check(wk_set_mode(WK_MODE_GRAD, 0));
    WK_OPTIONS(wk_argmax, per_image);
    per_image.has_dim = 1;
    per_image.dim = 1;
    int64_t total = 0;
    for (int64_t first = 0; first < data.count; first += BATCH_SIZE) {
        wk_scope step = wk_scope_begin();
        int64_t size = batch_size_at(data, first), correct;
        wk_tensor logits = classify(model, wk_narrow(data.images, 0, first, size));
        wk_tensor hits =
            wk_eq(wk_argmax(logits, &per_image), wk_narrow(data.labels, 0, first, size));
        check(wk_item_integer(wk_sum(hits, NULL), &correct));
        total += correct;
        check(wk_scope_end(step));
    }
    return (double)total / (double)data.count;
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
