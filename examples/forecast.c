/* An LSTM of eight layers learns to forecast a seasonal series from its last twelve values. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <wick/wick.h>

enum { LENGTH = 240, HISTORY = 12, HELD_OUT = 48, WIDTH = 16, STEPS = 200 };

typedef struct Forecaster {
    wk_module lstm, head;
} Forecaster;

static void check(wk_status status)
{
    if (status != WK_OK) {
        fprintf(stderr, "forecast: %s\n", wk_error_message());
        exit(EXIT_FAILURE);
    }
}

/* Every run of HISTORY values with the one that follows, as [runs, HISTORY + 1, 1]. */
static wk_tensor make_runs(void)
{
    float series[LENGTH];
    for (int month = 0; month < LENGTH; month++)
        series[month] = (float)(sin(month * M_PI / 6) + 0.4 * sin(month * 0.21));
    wk_tensor values = wk_from_data(series, (int64_t[]){LENGTH}, 1, WK_FLOAT32, WK_CPU);
    return wk_unsqueeze(wk_unfold(values, 0, HISTORY + 1, 1), 2);
}

static wk_tensor loss_on(Forecaster model, wk_tensor runs)
{
    wk_tensor states = wk_forward(model.lstm, wk_narrow(runs, 1, 0, HISTORY));
    wk_tensor forecasts = wk_forward(model.head, wk_select(states, 1, -1));
    return wk_mse_loss(forecasts, wk_select(runs, 1, HISTORY), NULL);
}

static double value_of(wk_tensor tensor)
{
    double value;
    check(wk_item(tensor, &value));
    return value;
}

int main(void)
{
    wk_scope scope = wk_scope_begin();
    check(wk_manual_seed(0));
    wk_tensor runs = make_runs();
    wk_tensor past = wk_narrow(runs, 0, 0, LENGTH - HISTORY - HELD_OUT);
    wk_tensor future = wk_narrow(runs, 0, -HELD_OUT, HELD_OUT);

    WK_OPTIONS(wk_nn_lstm, deep);
    deep.num_layers = 8;
    deep.batch_first = 1;
    Forecaster model;
    model.lstm = wk_nn_lstm(1, WIDTH, &deep);
    model.head = wk_nn_linear(WIDTH, 1, NULL);

    /* A sequence also gathers the parts of a model that has its own forward. */
    wk_module whole = wk_nn_sequential((wk_module[]){model.lstm, model.head}, 2, NULL);
    const wk_tensor *parameters;
    int64_t count;
    check(wk_list_items(wk_module_parameters(whole), &parameters, &count));
    WK_OPTIONS(wk_adam, settings);
    settings.lr = 0.01;
    wk_optimizer adam = wk_adam(parameters, count, &settings);

    for (int step = 1; step <= STEPS; step++) {
        wk_scope inner = wk_scope_begin();
        wk_tensor loss = loss_on(model, past);
        check(wk_optimizer_zero_grad(adam));
        check(wk_backward(loss));
        check(wk_status_of(wk_clip_grad_norm_(parameters, count, 1, NULL)));
        check(wk_optimizer_step(adam));
        if (step % 50 == 0)
            printf("step %3d: loss %.4f\n", step, value_of(loss));
        check(wk_scope_end(inner));
    }

    wk_tensor repeating = wk_mse_loss(wk_select(future, 1, -2), wk_select(future, 1, -1), NULL);
    printf("held-out error %.4f, against %.4f for repeating the last value\n",
           value_of(loss_on(model, future)), value_of(repeating));
    check(wk_scope_end(scope));
    return EXIT_SUCCESS;
}
