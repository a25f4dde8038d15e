/* The base of wick.Tensor: one object for each handle. */
#include "binding.h"

/* The object of each tensor that has one, by the low half of its handle. Not references. */
static PyObject **objects;
static size_t object_capacity;

static bool make_room(uint32_t slot)
{
    if (slot < object_capacity)
        return true;
    size_t capacity = 2 * ((size_t)slot + 1);
    PyObject **larger = PyMem_Realloc(objects, capacity * sizeof(PyObject *));
    if (!larger)
        return PyErr_NoMemory();
    memset(larger + object_capacity, 0, (capacity - object_capacity) * sizeof(PyObject *));
    objects = larger;
    object_capacity = capacity;
    return true;
}

/* Most objects of the class Tensor itself die young, so a few are kept for the next results. */
static PyObject *spares[16];
static size_t spare_count;

static PyObject *allocate(PyTypeObject *type)
{
    if (type != classes.tensor || spare_count == 0)
        return type->tp_alloc(type, 0);
    PyObject *self = PyObject_Init(spares[--spare_count], type);
    PyObject_GC_Track(self);
    return self;
}

static PyObject *new_object(PyTypeObject *type, wk_tensor handle)
{
    uint32_t slot = (uint32_t)handle.bits;
    PyObject *self = make_room(slot) ? allocate(type) : NULL;
    if (!self) {
        wk_release(handle);
        return NULL;
    }
    ((TensorObject *)self)->handle = handle;
    return objects[slot] = self;
}

PyObject *wrap_tensor(wk_tensor handle)
{
    if (!check_handle(handle.bits))
        return NULL;
    if (handle.bits == WK_ABSENT)
        Py_RETURN_NONE;
    uint32_t slot = (uint32_t)handle.bits;
    PyObject *known = slot < object_capacity ? objects[slot] : NULL;
    if (!known || Py_REFCNT(known) == 0) /* or it is being freed */
        return new_object(classes.tensor, handle);
    Py_INCREF(known);
    wk_release(handle);
    return known;
}

PyObject *wrap_borrowed(wk_tensor handle)
{
    return check(wk_retain(handle)) ? wrap_tensor(handle) : NULL;
}

PyObject *tuple_of_borrowed(const wk_tensor *tensors, int64_t count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int64_t i = 0; tuple && i < count; i++) {
        PyObject *item = wrap_borrowed(tensors[i]);
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *wrap_list(wk_list list)
{
    int64_t size = 0;
    PyObject *tuple = check(wk_list_size(list, &size)) ? PyTuple_New(size) : NULL;
    for (int64_t i = 0; tuple && i < size; i++) {
        PyObject *item = wrap_tensor(wk_list_at(list, i));
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    wk_release(list);
    return tuple;
}

static int tensor_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((TensorObject *)self)->dict);
    return tensor_visit_callbacks(self, visit, arg);
}

static int tensor_clear(PyObject *self)
{
    Py_CLEAR(((TensorObject *)self)->dict);
    return 0;
}

static void tensor_dealloc(PyObject *self)
{
    wk_tensor handle = handle_of(self);
    PyObject_GC_UnTrack(self);
    if (objects[(uint32_t)handle.bits] == self)
        objects[(uint32_t)handle.bits] = NULL;
    if (((TensorObject *)self)->weak_references)
        PyObject_ClearWeakRefs(self);
    tensor_clear(self);
    wk_release(handle);
    if (Py_IS_TYPE(self, classes.tensor) && spare_count < sizeof spares / sizeof(PyObject *))
        spares[spare_count++] = self;
    else
        Py_TYPE(self)->tp_free(self);
}

static void dealloc_with_class(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    tensor_dealloc(self);
    Py_DECREF(type);
}

void tensor_class_adopt(PyTypeObject *type)
{
    type->tp_dealloc = dealloc_with_class;
}

/* A new tensor of class `type` over the memory of `data`. It keeps its history if `is_view`. */
static PyObject *tensor_new(PyTypeObject *type, PyObject *args, PyObject *kwargs UNUSED)
{
    wk_tensor data;
    int is_view = false;
    if (!PyArg_ParseTuple(args, "O&|p", parse_tensor, &data, &is_view))
        return NULL;
    wk_tensor_info info = {.size = sizeof info};
    if (!check(wk_describe(data, &info)))
        return NULL;
    wk_tensor handle = is_view ? wk_expand(data, info.shape, info.ndim) : wk_detach(data);
    return check_handle(handle.bits) ? new_object(type, handle) : NULL;
}

static Py_hash_t tensor_hash(PyObject *self)
{
    return PyBaseObject_Type.tp_hash(self);
}

PyTypeObject tensor_base_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "wick._C.TensorBase",
    .tp_basicsize = sizeof(TensorObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = tensor_new,
    .tp_dealloc = tensor_dealloc,
    .tp_traverse = tensor_traverse,
    .tp_clear = tensor_clear,
    .tp_dictoffset = offsetof(TensorObject, dict),
    .tp_weaklistoffset = offsetof(TensorObject, weak_references),
    .tp_getset = tensor_attributes,
    .tp_methods = tensor_methods,
    .tp_hash = tensor_hash,
    .tp_richcompare = tensor_compare,
    .tp_as_number = &tensor_number_methods,
    .tp_as_mapping = &(PyMappingMethods){tensor_length, tensor_get_item, tensor_set_item},
};
