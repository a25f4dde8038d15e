/* The process group, its collectives, and the reducer of gradients. */
#include "binding.h"

static PyObject *distributed_is_available(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return PyBool_FromLong(wk_distributed_is_available());
}

static PyObject *init_process_group(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return none_or_raise(wk_init_process_group());
}

static PyObject *destroy_process_group(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    wk_destroy_process_group();
    Py_RETURN_NONE;
}

static PyObject *process_group_is_initialized(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return PyBool_FromLong(wk_process_group_is_initialized());
}

static PyObject *get_rank(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return ask_for_int(wk_get_rank, PyLong_FromLong);
}

static PyObject *get_local_rank(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return ask_for_int(wk_get_local_rank, PyLong_FromLong);
}

static PyObject *get_world_size(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return ask_for_int(wk_get_world_size, PyLong_FromLong);
}

static PyObject *all_reduce(PyObject *module UNUSED, PyObject *args)
{
    wk_tensor tensor;
    long long op;
    return PyArg_ParseTuple(args, "O&L", parse_tensor, &tensor, &op)
               ? none_or_raise(wk_all_reduce(tensor, op))
               : NULL;
}

static PyObject *broadcast_all(PyObject *module UNUSED, PyObject *args)
{
    PyObject *sequence, *result = NULL;
    TensorArray tensors = {0};
    long long source;
    if (PyArg_ParseTuple(args, "OL", &sequence, &source) &&
        tensor_array_from(sequence, false, &tensors))
        result = none_or_raise(wk_broadcast_all(tensors.at, tensors.count, source));
    tensor_array_free(&tensors);
    return result;
}

static PyObject *all_gather(PyObject *module UNUSED, PyObject *object)
{
    wk_tensor tensor;
    return parse_tensor(object, &tensor) ? wrap_list(wk_all_gather(tensor)) : NULL;
}

static PyObject *barrier(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return none_or_raise(wk_barrier());
}

static PyObject *reducer_new(PyObject *module UNUSED, PyObject *args)
{
    PyObject *sequence, *result = NULL;
    TensorArray parameters = {0};
    long long bucket_bytes;
    if (PyArg_ParseTuple(args, "OL", &sequence, &bucket_bytes) &&
        tensor_array_from(sequence, false, &parameters))
        result = wrap_handle(wk_reducer_new(parameters.at, parameters.count, bucket_bytes).bits);
    tensor_array_free(&parameters);
    return result;
}

static PyObject *reducer_begin(PyObject *module UNUSED, PyObject *args)
{
    wk_reducer reducer;
    double weight;
    return PyArg_ParseTuple(args, "O&d", parse_handle, &reducer.bits, &weight)
               ? none_or_raise(wk_reducer_begin(reducer, weight))
               : NULL;
}

static PyObject *reducer_pause(PyObject *module UNUSED, PyObject *handle)
{
    wk_reducer reducer;
    return parse_handle(handle, &reducer.bits) ? none_or_raise(wk_reducer_pause(reducer)) : NULL;
}

PyMethodDef distributed_functions[] = {
    {"distributed_is_available", distributed_is_available, METH_NOARGS, "Whether MPI is there."},
    {"init_process_group", init_process_group, METH_NOARGS, "Joins the group."},
    {"destroy_process_group", destroy_process_group, METH_NOARGS, "Leaves the group."},
    {"process_group_is_initialized", process_group_is_initialized, METH_NOARGS, "Whether it is."},
    {"get_rank", get_rank, METH_NOARGS, "This process's number in the group."},
    {"get_local_rank", get_local_rank, METH_NOARGS, "Its number on this machine."},
    {"get_world_size", get_world_size, METH_NOARGS, "How many ranks there are."},
    {"all_reduce", all_reduce, METH_VARARGS, "Combines the ranks' tensors in place."},
    {"broadcast_all", broadcast_all, METH_VARARGS, "Overwrites tensors with those of one rank."},
    {"all_gather", all_gather, METH_O, "Each rank's tensor."},
    {"barrier", barrier, METH_NOARGS, "Waits for every rank."},
    {"reducer_new", reducer_new, METH_VARARGS, "A reducer for the gradients of parameters."},
    {"reducer_begin", reducer_begin, METH_VARARGS, "Makes backward reduce them, with a weight."},
    {"reducer_pause", reducer_pause, METH_O, "Makes backward leave them on their rank."},
    {0},
};
