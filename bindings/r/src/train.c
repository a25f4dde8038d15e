/* The trainer: its structs from R's lists. */
#include <R.h>

#include "binding.h"

SEXP r_trainer_history(SEXP trainer)
{
    return value_to_r(wk_trainer_history((wk_trainer){bits_of(trainer)}));
}

SEXP r_trainer_state(SEXP trainer)
{
    return value_to_r(wk_trainer_state((wk_trainer){bits_of(trainer)}));
}

SEXP r_trainer_set_state(SEXP trainer, SEXP state)
{
    SEXP value = PROTECT(value_from_r(state));
    check(wk_trainer_set_state((wk_trainer){bits_of(trainer)}, value_of(value)));
    release_now(value);
    UNPROTECT(1);
    return R_NilValue;
}

static int64_t integer_in(SEXP list, const char *name, int64_t otherwise)
{
    SEXP value = element(list, name);
    return value == R_NilValue ? otherwise : integer_of(value, name);
}

static wk_learner learner_of(SEXP list)
{
    return (wk_learner){sizeof(wk_learner),
                        .optimizer = {bits_of(element(list, "optimizer"))},
                        .host = {bits_of(element(list, "host"))},
                        .loss = integer_in(list, "loss", WK_LOSS_OTHER),
                        .loss_is_sum = integer_in(list, "loss_is_sum", false),
                        .class_weights = tensor_of(element(list, "class_weights")),
                        .has_ignore_index = element(list, "ignore_index") != R_NilValue,
                        .ignore_index = integer_in(list, "ignore_index", 0),
                        .first_label = 1,
                        .may_capture = integer_in(list, "may_capture", false),
                        .description = text_of(element(list, "description"), "description")};
}

static wk_data data_of(SEXP list)
{
    SEXP inputs = element(list, "inputs"), targets = element(list, "targets");
    return (wk_data){sizeof(wk_data),
                     handles_of(inputs),
                     Rf_xlength(inputs),
                     handles_of(targets),
                     Rf_xlength(targets),
                     {bits_of(element(list, "source"))},
                     integer_in(list, "rows", 0),
                     integer_in(list, "batches", 0)};
}

static SEXP run_print(void *text)
{
    Rprintf("%s", Rf_translateChar(PROTECT(Rf_mkCharCE(text, CE_UTF8))));
    UNPROTECT(1);
    R_FlushConsole();
    return R_NilValue;
}

/* R looks for interrupts as it prints, and the trainer must be the one to see them. */
static wk_status print_progress(void *context, const char *text)
{
    (void)context;
    return guard_without_interrupts(run_print, (void *)text);
}

static wk_fit_options options_of(SEXP list)
{
    WK_OPTIONS(wk_fit, options);
    SEXP callbacks = element(list, "callbacks"), fraction = element(list, "valid_fraction");
    options.callbacks = handles_of(callbacks);
    options.callback_count = Rf_xlength(callbacks);
    options.batch_size = integer_in(list, "batch_size", options.batch_size);
    options.device = device_of(element(list, "device"));
    options.final_device = WK_CPU;
    options.print = integer_in(list, "verbose", false) ? print_progress : NULL;
    options.columns = integer_in(list, "columns", 0);
    options.epochs = integer_in(list, "epochs", options.epochs);
    options.min_epochs = integer_in(list, "min_epochs", 0);
    options.shuffle = integer_in(list, "shuffle", true);
    options.drop_last = integer_in(list, "drop_last", false);
    options.valid_fraction = fraction == R_NilValue ? 0 : Rf_asReal(fraction);
    options.distributed = integer_in(list, "distributed", false);
    SEXP checkpoint = element(list, "checkpoint");
    options.checkpoint = checkpoint == R_NilValue ? NULL : path_of(checkpoint, "path");
    return options;
}

SEXP r_train(SEXP job, SEXP learner_list, SEXP data_list, SEXP valid_list, SEXP option_list)
{
    const char *name = text_of(job, "job");
    wk_learner learner = learner_of(learner_list);
    wk_data data = data_of(data_list), valid = data_of(valid_list);
    wk_fit_options options = options_of(option_list);
    options.valid_data = valid_list == R_NilValue ? NULL : &valid;
    if (strcmp(name, "fit") == 0)
        return value_to_r(wk_fit(&learner, &data, &options));
    if (strcmp(name, "evaluate") == 0)
        return value_to_r(wk_evaluate(&learner, &data, &options));
    if (strcmp(name, "predict") == 0)
        return wrap_list(wk_predict(&learner, &data, &options));
    return value_to_r(wk_find_lr(&learner, &data, Rf_asReal(element(option_list, "start_lr")),
                                 Rf_asReal(element(option_list, "end_lr")),
                                 integer_in(option_list, "steps", 0), &options));
}

SEXP r_rank(void)
{
    int64_t rank;
    check(wk_init_process_group());
    check(wk_get_rank(&rank));
    return Rf_ScalarInteger((int)rank);
}
