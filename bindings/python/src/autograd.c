/* Backward passes, and Python functions as hooks and custom gradients. */
#include "binding.h"

/* How many Python callables wick holds. While there is none, the collector need not ask. */
static _Atomic Py_ssize_t callback_count;

static void *hold_callback(PyObject *callable)
{
    callback_count++;
    return Py_NewRef(callable);
}

static void release_callback(void *callable)
{
    callback_count--;
    release_object(callable);
}

typedef struct Visitor {
    visitproc visit;
    void *argument;
    int result;
} Visitor;

static void visit_callback(void *callable, void *argument)
{
    Visitor *visitor = argument;
    if (visitor->result == 0)
        visitor->result = visitor->visit(callable, visitor->argument);
}

int tensor_visit_callbacks(PyObject *self, visitproc visit, void *argument)
{
    Visitor visitor = {visit, argument, 0};
    if (callback_count > 0 &&
        wk_visit_callbacks(handle_of(self), visit_callback, &visitor) != WK_OK)
        return 0;
    return visitor.result;
}

/* Hands a callback's result, a tensor or None, over to wick. */
static bool hand_over(PyObject *result, wk_tensor *place)
{
    wk_tensor tensor;
    if (!parse_optional_tensor(result, &tensor) || !check(wk_retain(tensor)))
        return false;
    *place = tensor;
    return true;
}

static wk_status call_hook(void *callable, wk_tensor grad, wk_tensor *replacement)
{
    PyGILState_STATE state;
    if (!enter_python(&state))
        return WK_ERROR_CALLBACK;
    PyObject *result = PyObject_CallFunction(callable, "(N)", wrap_borrowed(grad));
    bool is_done = result && hand_over(result, replacement);
    Py_XDECREF(result);
    PyGILState_Release(state);
    return is_done ? WK_OK : WK_ERROR_CALLBACK;
}

static PyObject *register_hook(PyObject *module UNUSED, PyObject *args)
{
    wk_tensor tensor;
    PyObject *callable;
    if (!PyArg_ParseTuple(args, "O&O", parse_tensor, &tensor, &callable))
        return NULL;
    return wrap_handle(
        wk_register_hook(tensor, call_hook, hold_callback(callable), release_callback).bits);
}

static PyObject *remove_hook(PyObject *module UNUSED, PyObject *handle)
{
    wk_hook hook;
    return parse_handle(handle, &hook.bits) ? none_or_raise(wk_remove_hook(hook)) : NULL;
}

/* The callable takes the outputs' gradients and the saved tensors, and gives a tuple with a tensor
 * or None for each input. */
static wk_status call_backward(void *callable, const wk_function_step *step)
{
    PyGILState_STATE state;
    if (!enter_python(&state))
        return WK_ERROR_CALLBACK;
    PyObject *grads = tuple_of_borrowed(step->grads, step->output_count);
    PyObject *saved = grads ? tuple_of_borrowed(step->saved, step->saved_count) : NULL;
    PyObject *result = saved ? PyObject_CallFunctionObjArgs(callable, grads, saved, NULL) : NULL;
    bool is_done = result != NULL;
    for (int64_t i = 0; is_done && i < step->input_count; i++) {
        PyObject *grad = PyTuple_GetItem(result, i);
        is_done = grad && hand_over(grad, &step->input_grads[i]);
    }
    Py_XDECREF(result);
    Py_XDECREF(saved);
    Py_XDECREF(grads);
    PyGILState_Release(state);
    return is_done ? WK_OK : WK_ERROR_CALLBACK;
}

static PyObject *record_function(PyObject *module UNUSED, PyObject *args)
{
    enum { INPUTS, OUTPUTS, SAVED, DIRTY, LISTS };
    PyObject *callable, *lists[LISTS], *result = NULL;
    TensorArray arrays[LISTS] = {0};
    bool is_parsed = PyArg_ParseTuple(args, "OOOOO", &callable, &lists[INPUTS], &lists[OUTPUTS],
                                      &lists[SAVED], &lists[DIRTY]);
    for (int i = 0; is_parsed && i < LISTS; i++)
        is_parsed = tensor_array_from(lists[i], i == INPUTS || i == SAVED, &arrays[i]);
    if (is_parsed) {
        wk_function function = {sizeof function,     arrays[INPUTS].at,     arrays[INPUTS].count,
                                arrays[OUTPUTS].at,  arrays[OUTPUTS].count, arrays[SAVED].at,
                                arrays[SAVED].count, arrays[DIRTY].at,      arrays[DIRTY].count,
                                call_backward};
        result =
            wrap_list(wk_record_function(&function, hold_callback(callable), release_callback));
    }
    for (int i = 0; i < LISTS; i++)
        tensor_array_free(&arrays[i]);
    return result;
}

static PyObject *run_backward(PyObject *module UNUSED, PyObject *args)
{
    enum { OUTPUTS, WEIGHTS, INPUTS, LISTS };
    PyObject *lists[LISTS], *result = NULL;
    TensorArray arrays[LISTS] = {0};
    int retain_graph, create_graph, allow_unused, accumulates;
    bool is_parsed =
        PyArg_ParseTuple(args, "OOOpppp", &lists[OUTPUTS], &lists[WEIGHTS], &lists[INPUTS],
                         &retain_graph, &create_graph, &allow_unused, &accumulates);
    for (int i = 0; is_parsed && i < LISTS; i++)
        is_parsed = tensor_array_from(lists[i], i == WEIGHTS, &arrays[i]);
    const TensorArray *outputs = &arrays[OUTPUTS], *inputs = &arrays[INPUTS];
    if (is_parsed && arrays[WEIGHTS].count != outputs->count) {
        PyErr_Format(PyExc_RuntimeError,
                     "there are %zd outputs but %zd gradients; give one for each",
                     (Py_ssize_t)outputs->count, (Py_ssize_t)arrays[WEIGHTS].count);
    } else if (is_parsed) {
        wk_grad_options options = {sizeof options, arrays[WEIGHTS].at, retain_graph, create_graph,
                                   allow_unused};
        result = accumulates ? none_or_raise(wk_backward_from(outputs->at, outputs->count,
                                                              inputs->at, inputs->count, &options))
                             : wrap_list(wk_grad(outputs->at, outputs->count, inputs->at,
                                                 inputs->count, &options));
    }
    for (int i = 0; i < LISTS; i++)
        tensor_array_free(&arrays[i]);
    return result;
}

PyMethodDef autograd_functions[] = {
    {"run_backward", run_backward, METH_VARARGS, "One backward pass."},
    {"register_hook", register_hook, METH_VARARGS, "Calls a function with a tensor's gradient."},
    {"remove_hook", remove_hook, METH_O, "Undoes register_hook."},
    {"record_function", record_function, METH_VARARGS, "Adds a custom function to the graph."},
    {0},
};
