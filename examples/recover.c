/* Mistakes are errors that change nothing, so a program can report them and go on. */
#include <stdio.h>
#include <stdlib.h>

#include <wick/wick.h>

typedef struct Trainer {
    wk_module model;
    wk_optimizer optimizer;
} Trainer;

/* A failure anywhere in the expression for the loss arrives as the status of backward. */
static wk_status train_on(Trainer trainer, int64_t rows, int64_t features, int64_t label)
{
    wk_scope scope = wk_scope_begin();
    wk_tensor inputs = wk_randn((int64_t[]){rows, features}, 2, NULL);
    wk_tensor labels = wk_full(&rows, 1, wk_integer(label), NULL);
    wk_status status = wk_optimizer_zero_grad(trainer.optimizer);
    if (status == WK_OK)
        status = wk_backward(wk_cross_entropy(wk_forward(trainer.model, inputs), labels, NULL));
    if (status == WK_OK)
        status = wk_optimizer_step(trainer.optimizer);
    wk_scope_end(scope);
    return status;
}

static void report(const char *attempt, wk_status status)
{
    printf("%s\n    %s\n", attempt, status == WK_OK ? "done" : wk_error_message());
}

int main(void)
{
    wk_scope scope = wk_scope_begin();
    wk_module model = wk_nn_linear(12, 3, NULL);
    const wk_tensor *parameters = NULL;
    int64_t count = 0;
    report("Making a model:", wk_list_items(wk_module_parameters(model), &parameters, &count));
    Trainer trainer = {model, wk_sgd(parameters, count, NULL)};

    report("A batch with too few features:", train_on(trainer, 32, 10, 0));
    report("A label beyond the last class:", train_on(trainer, 32, 12, 3));
    report("A missing file:",
           wk_module_load_state(model, wk_load_safetensors("missing.safetensors", WK_CPU)));

    wk_tensor loss = wk_sum(wk_square(wk_module_tensor(model, "weight")), NULL);
    report("A first backward:", wk_backward(loss));
    report("A second one through the same graph:", wk_backward(loss));

    /* Running out of memory is an error like any other, so halve the batch until it fits. */
    wk_status status = wk_set_memory_limit(16 << 20);
    report("A limit of 16 MB on memory:", status);
    for (int64_t rows = 1 << 19; rows > 0; rows /= 2) {
        status = train_on(trainer, rows, 12, 0);
        printf("A batch of %lld rows", (long long)rows);
        report(":", status);
        if (status != WK_ERROR_MEMORY)
            break;
    }
    wk_scope_end(scope);
    return status == WK_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
