/* The trainer's entry points, and Python functions as its callbacks. */
#include "binding.h"

/* The trainer acts on two exceptions itself, so they become statuses. */
static wk_status status_of_call(PyObject *result)
{
    Py_XDECREF(result);
    if (result)
        return WK_OK;
    wk_status status =
        PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) ? WK_ERROR_INTERRUPTED
        : PyErr_ExceptionMatches(PyTuple_GET_ITEM(classes.errors, WK_ERROR_DEVICE_LOST))
            ? WK_ERROR_DEVICE_LOST
            : WK_ERROR_CALLBACK;
    if (status != WK_ERROR_CALLBACK)
        PyErr_Clear();
    return status;
}

/* An exception from a signal handler waits while the trainer saves its progress. */
typedef struct Entry {
    PyGILState_STATE state;
    PyObject *type, *value, *traceback;
} Entry;

static bool enter_callback(Entry *entry)
{
    if (!enter_python(&entry->state))
        return false;
    PyErr_Fetch(&entry->type, &entry->value, &entry->traceback);
    return true;
}

static wk_status leave_callback(Entry entry, PyObject *result)
{
    wk_status status = status_of_call(result);
    if (entry.type)
        PyErr_Restore(entry.type, entry.value, entry.traceback);
    PyGILState_Release(entry.state);
    return status;
}

static wk_status call_function(void *function, wk_trainer trainer, wk_event event)
{
    Entry entry;
    if (!enter_callback(&entry))
        return WK_ERROR_CALLBACK;
    PyObject *handle = check(wk_retain(trainer)) ? wrap_handle(trainer.bits) : NULL;
    return leave_callback(
        entry, handle ? PyObject_CallFunction(function, "NL", handle, (long long)event) : NULL);
}

static wk_status call_print(void *function, const char *text)
{
    Entry entry;
    if (!enter_callback(&entry))
        return WK_ERROR_CALLBACK;
    return leave_callback(entry, PyObject_CallFunction(function, "y", text));
}

static PyObject *new_callback(PyObject *module UNUSED, PyObject *args)
{
    const char *name;
    long long events;
    PyObject *function;
    if (!PyArg_ParseTuple(args, "sLO", &name, &events, &function))
        return NULL;
    return wrap_handle(
        wk_callback_new(name, events, call_function, Py_NewRef(function), release_object).bits);
}

static int parse_optional_handle(PyObject *object, void *bits)
{
    return object == Py_None || parse_handle(object, bits);
}

/* A wk_data, with the arrays that it points to. */
typedef struct Data {
    wk_data data;
    TensorArray inputs, targets;
} Data;

static bool read_data(PyObject *tuple, Data *own)
{
    PyObject *inputs, *targets;
    wk_data *data = &own->data;
    if (!PyArg_Parse(tuple, "(OOO&LL)", &inputs, &targets, parse_optional_handle,
                     &data->source.bits, &data->rows, &data->batches) ||
        !tensor_array_from(inputs, false, &own->inputs) ||
        !tensor_array_from(targets, false, &own->targets))
        return false;
    *data = (wk_data){sizeof *data,       own->inputs.at, own->inputs.count, own->targets.at,
                      own->targets.count, data->source,   data->rows,        data->batches};
    return true;
}

static bool read_learner(PyObject *tuple, wk_learner *learner)
{
    *learner = (wk_learner){sizeof *learner};
    return PyArg_Parse(tuple, "(O&LLO&LLLs)", parse_handle, &learner->host.bits, &learner->loss,
                       &learner->loss_is_sum, parse_optional_tensor, &learner->class_weights,
                       &learner->has_ignore_index, &learner->ignore_index, &learner->may_capture,
                       &learner->description);
}

/* NULL after failing; otherwise PyMem_Free must follow. */
static wk_callback *read_callbacks(PyObject *tuple)
{
    wk_callback *callbacks = PyMem_New(wk_callback, (size_t)PyTuple_GET_SIZE(tuple));
    if (!callbacks)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; callbacks && i < PyTuple_GET_SIZE(tuple); i++) {
        if (!parse_handle(PyTuple_GET_ITEM(tuple, i), &callbacks[i].bits)) {
            PyMem_Free(callbacks);
            return NULL;
        }
    }
    return callbacks;
}

static PyObject *do_job(const char *job, PyObject *sweep, const wk_learner *learner,
                        const wk_data *data, const wk_fit_options *options)
{
    if (strcmp(job, "fit") == 0)
        return wrap_handle(wk_fit(learner, data, options).bits);
    if (strcmp(job, "evaluate") == 0)
        return wrap_handle(wk_evaluate(learner, data, options).bits);
    if (strcmp(job, "predict") == 0)
        return wrap_list(wk_predict(learner, data, options));
    double first_lr, last_lr;
    long long steps;
    return PyArg_Parse(sweep, "(ddL)", &first_lr, &last_lr, &steps)
               ? wrap_handle(wk_find_lr(learner, data, first_lr, last_lr, steps, options).bits)
               : NULL;
}

static PyObject *train(PyObject *module UNUSED, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"",
                            "",
                            "",
                            "",
                            "batch_size",
                            "device",
                            "print",
                            "columns",
                            "distributed",
                            "epochs",
                            "shuffle",
                            "drop_last",
                            "valid_data",
                            "valid_fraction",
                            "checkpoint",
                            "sweep",
                            NULL};
    WK_OPTIONS(wk_fit, options);
    const char *job;
    PyObject *given_learner, *given_data, *given_callbacks, *print = NULL, *given_valid = NULL;
    PyObject *sweep = Py_None, *result = NULL;
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "sOOO!|$LLOLLLLLOdyO", names, &job, &given_learner, &given_data,
            &PyTuple_Type, &given_callbacks, &options.batch_size, &options.device, &print,
            &options.columns, &options.distributed, &options.epochs, &options.shuffle,
            &options.drop_last, &given_valid, &options.valid_fraction, &options.checkpoint, &sweep))
        return NULL;
    wk_learner learner;
    Data data[2] = {0};
    wk_callback *callbacks = read_callbacks(given_callbacks);
    options.callbacks = callbacks;
    options.callback_count = PyTuple_GET_SIZE(given_callbacks);
    options.print = print ? call_print : NULL;
    options.print_context = print;
    options.valid_data = given_valid ? &data[1].data : NULL;
    if (callbacks && read_learner(given_learner, &learner) && read_data(given_data, &data[0]) &&
        (!given_valid || read_data(given_valid, &data[1])))
        result = do_job(job, sweep, &learner, &data[0].data, &options);
    for (int i = 0; i < 2; i++) {
        tensor_array_free(&data[i].inputs);
        tensor_array_free(&data[i].targets);
    }
    PyMem_Free(callbacks);
    return result;
}

static PyObject *ask(wk_value (*question)(wk_trainer), PyObject *handle)
{
    wk_trainer trainer;
    return parse_handle(handle, &trainer.bits) ? wrap_handle(question(trainer).bits) : NULL;
}

static PyObject *trainer_state(PyObject *module UNUSED, PyObject *handle)
{
    return ask(wk_trainer_state, handle);
}

static PyObject *trainer_history(PyObject *module UNUSED, PyObject *handle)
{
    return ask(wk_trainer_history, handle);
}

static PyObject *trainer_metrics(PyObject *module UNUSED, PyObject *handle)
{
    return ask(wk_trainer_metrics, handle);
}

static PyObject *trainer_set_state(PyObject *module UNUSED, PyObject *args)
{
    wk_trainer trainer;
    wk_value state;
    return PyArg_ParseTuple(args, "O&O&", parse_handle, &trainer.bits, parse_handle, &state.bits)
               ? none_or_raise(wk_trainer_set_state(trainer, state))
               : NULL;
}

static PyObject *summary(PyObject *module UNUSED, PyObject *handle)
{
    wk_value layers;
    return parse_handle(handle, &layers.bits) ? wrap_handle(wk_summary(layers).bits) : NULL;
}

PyMethodDef train_functions[] = {
    {"new_callback", new_callback, METH_VARARGS, "Makes a function a callback of the trainer."},
    {"train", AS_METHOD(train), METH_VARARGS | METH_KEYWORDS, "Runs one of the trainer's jobs."},
    {"trainer_state", trainer_state, METH_O, "The value that is being restored, or None."},
    {"trainer_set_state", trainer_set_state, METH_VARARGS, "Hands a value to the trainer."},
    {"trainer_history", trainer_history, METH_O, "Each metric's values so far."},
    {"trainer_metrics", trainer_metrics, METH_O, "Each metric's latest value."},
    {"summary", summary, METH_O, "A table of layers."},
    {0},
};
