/* An optimizer's step, straight from its `param_groups` and `state`. */
#include "binding.h"

enum { ALGORITHM_COUNT = WK_RPROP + 1, MOST_NAMES = 16 };

/* An algorithm's names as interned strings, which a dict finds quickly. */
typedef struct Keys {
    PyObject *params;
    int setting_count, state_count;
    struct SettingKey {
        PyObject *name;
        int place; /* in a pair such as "betas", from 1, or 0 */
        bool is_lr;
    } settings[MOST_NAMES];
    PyObject *state[MOST_NAMES];
} Keys;

/* What a wk_group points to. */
typedef struct GroupData {
    double settings[MOST_NAMES];
    TensorArray parameters;
    wk_tensor *state; /* twice: for wick to change, then as it was */
} GroupData;

static const Keys *keys_of(long algorithm)
{
    static Keys known[ALGORITHM_COUNT];
    if (algorithm < 0 || algorithm >= ALGORITHM_COUNT) {
        PyErr_Format(PyExc_ValueError, "there is no algorithm %ld", algorithm);
        return NULL;
    }
    if (known[algorithm].params)
        return &known[algorithm];
    Keys keys = {PyUnicode_InternFromString("params")};
    for (const char *name; (name = wk_setting_name(algorithm, keys.setting_count));) {
        int stem = (int)strlen(name) - 1, place = strchr("12", name[stem]) ? name[stem] - '0' : 0;
        char pair[32];
        PyOS_snprintf(pair, sizeof pair, "%.*ss", stem, name);
        keys.settings[keys.setting_count++] = (struct SettingKey){
            PyUnicode_InternFromString(place ? pair : name), place, strcmp(name, "lr") == 0};
    }
    for (const char *name; (name = wk_state_name(algorithm, keys.state_count));)
        keys.state[keys.state_count++] = PyUnicode_InternFromString(name);
    if (PyErr_Occurred())
        return NULL;
    known[algorithm] = keys;
    return &known[algorithm];
}

static bool read_setting(PyObject *dict, const struct SettingKey *key, double *value, wk_tensor *lr)
{
    PyObject *item = PyObject_GetItem(dict, key->name);
    if (item && key->place)
        Py_SETREF(item, PySequence_GetItem(item, key->place - 1));
    if (!item)
        return false;
    if (PyBool_Check(item))
        *value = item == Py_True;
    else if (key->is_lr && !PyFloat_Check(item) && is_tensor(item))
        *lr = handle_of(item);
    else
        *value = PyFloat_AsDouble(item);
    Py_DECREF(item);
    return *value != -1 || !PyErr_Occurred();
}

static bool read_state(PyObject *state, PyObject *parameter, const Keys *keys, wk_tensor *slots)
{
    PyObject *own = PyDict_GetItemWithError(state, parameter);
    if (own && !PyDict_Check(own))
        PyErr_Format(PyExc_TypeError, "a parameter's state must be a dict, not %s",
                     Py_TYPE(own)->tp_name);
    bool is_sound = !PyErr_Occurred();
    for (int i = 0; is_sound && i < keys->state_count; i++) {
        PyObject *item = own ? PyDict_GetItemWithError(own, keys->state[i]) : NULL;
        slots[i] = item && is_tensor(item) ? handle_of(item) : WK_NONE;
        is_sound = !item || item == Py_None || slots[i].bits != WK_ABSENT;
        if (!is_sound)
            PyErr_Format(PyExc_TypeError, "the optimizer's state %R must be a tensor, not %s",
                         keys->state[i], Py_TYPE(item)->tp_name);
    }
    return is_sound;
}

static PyObject *parameter_at(const GroupData *data, int64_t index)
{
    return PySequence_Fast_GET_ITEM(data->parameters.items, index);
}

static bool read_group(PyObject *dict, PyObject *state, const Keys *keys, GroupData *data,
                       wk_group *group)
{
    wk_tensor lr = WK_NONE;
    for (int i = 0; i < keys->setting_count; i++) {
        if (!read_setting(dict, &keys->settings[i], &data->settings[i], &lr))
            return false;
    }
    PyObject *parameters = PyObject_GetItem(dict, keys->params);
    bool is_sound = parameters && tensor_array_from(parameters, false, &data->parameters);
    Py_XDECREF(parameters);
    if (!is_sound)
        return false;
    int64_t count = data->parameters.count, slots = count * keys->state_count;
    data->state = PyMem_New(wk_tensor, 2 * (size_t)slots);
    if (!data->state)
        return PyErr_NoMemory();
    for (int64_t i = 0; i < count; i++) {
        if (!read_state(state, parameter_at(data, i), keys, data->state + i * keys->state_count))
            return false;
    }
    memcpy(data->state + slots, data->state, (size_t)slots * sizeof *data->state);
    *group = (wk_group){data->settings, data->parameters.at, count, data->state, lr, WK_NONE};
    return true;
}

/* Takes over each handle that the step made. `state` makes a parameter's dict when it is asked. */
static void keep_new_state(PyObject *state, const Keys *keys, const GroupData *data)
{
    int64_t slots = data->parameters.count * keys->state_count;
    for (int64_t i = 0; i < slots; i++) {
        if (data->state[i].bits == data->state[slots + i].bits)
            continue;
        PyObject *tensor = wrap_tensor(data->state[i]);
        PyObject *own =
            tensor ? PyObject_GetItem(state, parameter_at(data, i / keys->state_count)) : NULL;
        if (own)
            PyObject_SetItem(own, keys->state[i % keys->state_count], tensor);
        Py_XDECREF(own);
        Py_XDECREF(tensor);
    }
}

static wk_status call_closure(void *callable, double *loss)
{
    PyGILState_STATE state;
    if (!enter_python(&state))
        return WK_ERROR_CALLBACK;
    PyObject *result = PyObject_CallNoArgs(callable);
    *loss = result ? PyFloat_AsDouble(result) : 0;
    Py_XDECREF(result);
    wk_status status = PyErr_Occurred() ? WK_ERROR_CALLBACK : WK_OK;
    PyGILState_Release(state);
    return status;
}

/* `rates` is empty, or has the learning rate and the momentum of each group in turn. */
static void step_groups(long algorithm, const Keys *keys, PyObject *dicts, PyObject *state,
                        PyObject *closure, const TensorArray *rates)
{
    Py_ssize_t count = PyTuple_GET_SIZE(dicts), read = 0;
    GroupData *data = PyMem_Calloc((size_t)count, sizeof(GroupData) + sizeof(wk_group));
    if (!data) {
        PyErr_NoMemory();
        return;
    }
    wk_group *groups = (wk_group *)(data + count);
    while (read < count &&
           read_group(PyTuple_GET_ITEM(dicts, read), state, keys, &data[read], &groups[read]))
        read++;
    for (Py_ssize_t i = 0; i < read && 2 * i + 1 < rates->count; i++) {
        if (groups[i].lr.bits == WK_ABSENT)
            groups[i].lr = rates->at[2 * i];
        groups[i].momentum = rates->at[2 * i + 1];
    }
    if (read == count)
        check(wk_step_groups(algorithm, groups, count, closure == Py_None ? NULL : call_closure,
                             closure));
    for (Py_ssize_t i = 0; i < count; i++) {
        if (i < read)
            keep_new_state(state, keys, &data[i]);
        tensor_array_free(&data[i].parameters);
        PyMem_Free(data[i].state);
    }
    PyMem_Free(data);
}

static PyObject *optimizer_step(PyObject *module UNUSED, PyObject *const *args, Py_ssize_t count)
{
    if (count != 5 || !PyDict_Check(args[2]))
        return PyErr_Format(PyExc_TypeError,
                            "expected an algorithm, groups, a dict of state, a closure and rates");
    long algorithm = PyLong_AsLong(args[0]);
    const Keys *keys = PyErr_Occurred() ? NULL : keys_of(algorithm);
    PyObject *dicts = keys ? PySequence_Tuple(args[1]) : NULL;
    TensorArray rates = {0};
    if (dicts && (args[4] == Py_None || tensor_array_from(args[4], false, &rates)))
        step_groups(algorithm, keys, dicts, args[2], args[3], &rates);
    tensor_array_free(&rates);
    Py_XDECREF(dicts);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyMethodDef optimizer_functions[] = {
    {"optimizer_step", AS_METHOD(optimizer_step), METH_FASTCALL, "Updates groups of parameters."},
    {0},
};
