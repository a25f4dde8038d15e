/* The model of test_interchange.py in C. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wick/wick.h>

enum { RECURRENT, NORM, HEAD, LAYERS };
enum { OUTPUTS = 8 };

typedef struct Model {
    wk_module layers[LAYERS], parts;
} Model;

static Model new_model(void)
{
    WK_OPTIONS(wk_nn_lstm, lstm);
    lstm.batch_first = true;
    Model model = {
        .layers = {wk_nn_lstm(3, 5, &lstm), wk_nn_batch_norm(5, NULL), wk_nn_linear(5, 2, NULL)}};
    WK_OPTIONS(wk_nn_sequential, sequential);
    sequential.names = "recurrent norm head";
    model.parts = wk_nn_sequential(model.layers, LAYERS, &sequential);
    return model;
}

static wk_tensor forward(const Model *model)
{
    wk_tensor x = wk_view(wk_sin(wk_arange_to(wk_real(72), NULL)), (int64_t[]){4, 6, 3}, 3);
    wk_tensor steps = wk_list_at(wk_forward_all(model->layers[RECURRENT], &x, 1), 0);
    return wk_forward(model->layers[HEAD],
                      wk_forward(model->layers[NORM], wk_select(steps, 1, -1)));
}

static wk_status train(const Model *model, const char *path)
{
    const wk_tensor *parameters = NULL;
    int64_t count = 0;
    wk_status status = wk_list_items(wk_module_parameters(model->parts), &parameters, &count);
    WK_OPTIONS(wk_adam, options);
    options.lr = 0.02;
    wk_optimizer adam = wk_adam(parameters, count, &options);
    wk_tensor y = wk_view(wk_cos(wk_arange_to(wk_real(OUTPUTS), NULL)), (int64_t[]){4, 2}, 2);
    for (int step = 0; step < 60 && !status; step++) {
        status = wk_optimizer_zero_grad(adam);
        status = status ? status : wk_backward(wk_mse_loss(forward(model), y, NULL));
        status = status ? status : wk_optimizer_step(adam);
    }
    return status ? status : wk_save(wk_module_state(model->parts), path);
}

static wk_status print_outputs(const Model *model)
{
    double outputs[OUTPUTS];
    wk_status status = wk_module_train(model->parts, false);
    status = status ? status : wk_to_data(forward(model), outputs, sizeof outputs, WK_FLOAT64);
    for (int i = 0; i < OUTPUTS && !status; i++)
        printf("%.9g\n", outputs[i]);
    return status;
}

int main(int count, char **arguments)
{
    wk_scope scope = wk_scope_begin();
    wk_status status = wk_manual_seed(5);
    Model model = new_model();
    for (int i = 2; i < count && !status; i++) {
        status = strcmp(arguments[1], "train") == 0
                     ? train(&model, arguments[i])
                     : wk_module_load_state(model.parts, wk_load(arguments[i], NULL));
        status = status ? status : print_outputs(&model);
    }
    if (status)
        fprintf(stderr, "%s\n", wk_error_message());
    wk_scope_end(scope);
    return status != WK_OK;
}
