/* Sharing CPU memory through DLPack capsules, versioned (1.x) or not. */
#include "binding.h"

/* The structs of the DLPack specification. */
enum { DL_CPU = 1 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1 };

typedef struct DLTensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} DLTensor;

typedef struct DLManagedTensor {
    DLTensor tensor;
    void *context;
    void (*deleter)(struct DLManagedTensor *self);
} DLManagedTensor;

typedef struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor tensor;
} DLManagedTensorVersioned;

static const uint8_t codes[DTYPE_END] = {
    [WK_BOOL] = DL_BOOL,       [WK_UINT8] = DL_UINT,    [WK_FLOAT16] = DL_FLOAT,
    [WK_BFLOAT16] = DL_BFLOAT, [WK_FLOAT32] = DL_FLOAT, [WK_FLOAT64] = DL_FLOAT};

static void delete_plain(void *pointer)
{
    DLManagedTensor *managed = pointer;
    if (managed->deleter)
        managed->deleter(managed);
}

static void delete_versioned(void *pointer)
{
    DLManagedTensorVersioned *managed = pointer;
    if (managed->deleter)
        managed->deleter(managed);
}

static const struct {
    const char *name, *used_name;
    wk_destructor destroy;
} capsules[2] = {{"dltensor", "used_dltensor", delete_plain},
                 {"dltensor_versioned", "used_dltensor_versioned", delete_versioned}};

typedef struct Export {
    union {
        DLManagedTensor plain;
        DLManagedTensorVersioned versioned;
    };
    wk_loan loan;
    wk_tensor_info info;
} Export;

/* The consumer may call these on any thread, with or without the GIL. */
static void end_export(Export *export)
{
    PyGILState_STATE state = Py_IsInitialized() ? PyGILState_Ensure() : PyGILState_LOCKED;
    wk_release(export->loan);
    if (Py_IsInitialized())
        PyGILState_Release(state);
    PyMem_RawFree(export);
}

static void end_plain(DLManagedTensor *managed)
{
    end_export((Export *)managed);
}

static void end_versioned(DLManagedTensorVersioned *managed)
{
    end_export((Export *)managed);
}

static void destroy_unused(PyObject *capsule)
{
    for (int i = 0; i < 2; i++) {
        if (PyCapsule_IsValid(capsule, capsules[i].name))
            capsules[i].destroy(PyCapsule_GetPointer(capsule, capsules[i].name));
    }
}

static PyObject *to_dlpack(PyObject *module UNUSED, PyObject *args)
{
    PyObject *object;
    int is_versioned;
    if (!PyArg_ParseTuple(args, "O!p", &tensor_base_type, &object, &is_versioned))
        return NULL;
    Export *export = PyMem_RawCalloc(1, sizeof *export);
    if (!export)
        return PyErr_NoMemory();
    void *data = NULL;
    wk_bool read_only = false;
    wk_tensor_info *info = &export->info;
    export->loan = wk_lend_memory(handle_of(object), &data, &read_only);
    if (check(wk_status_of(export->loan)) && describe(object, info) && read_only && !is_versioned)
        PyErr_SetString(PyExc_BufferError, "read-only memory needs DLPack 1.0 or later");
    PyObject *capsule = NULL;
    if (!PyErr_Occurred()) {
        DLTensor tensor = {data,
                           DL_CPU,
                           0,
                           (int32_t)info->ndim,
                           codes[info->dtype],
                           (uint8_t)(8 * wk_dtype_size(info->dtype)),
                           1,
                           info->shape,
                           info->strides};
        if (is_versioned)
            export->versioned = (DLManagedTensorVersioned){
                1, 0, NULL, end_versioned, read_only ? DL_READ_ONLY : 0, tensor};
        else
            export->plain = (DLManagedTensor){tensor, NULL, end_plain};
        capsule = PyCapsule_New(export, capsules[is_versioned].name, destroy_unused);
    }
    if (!capsule)
        end_export(export);
    return capsule;
}

static wk_dtype dtype_of(const DLTensor *tensor)
{
    for (wk_dtype dtype = WK_BOOL; dtype < DTYPE_END && tensor->lanes == 1; dtype++) {
        if (codes[dtype] == tensor->code && 8 * wk_dtype_size(dtype) == tensor->bits)
            return dtype;
    }
    return 0;
}

static PyObject *from_dlpack(PyObject *module UNUSED, PyObject *capsule)
{
    bool is_versioned = PyCapsule_IsValid(capsule, capsules[1].name);
    if (!is_versioned && !PyCapsule_IsValid(capsule, capsules[0].name))
        return PyErr_Format(PyExc_RuntimeError, "expected a DLPack capsule that has not been used");
    void *managed = PyCapsule_GetPointer(capsule, capsules[is_versioned].name);
    const DLManagedTensorVersioned *versioned = is_versioned ? managed : NULL;
    if (versioned && versioned->major != 1)
        return PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", versioned->major);
    const DLTensor *tensor = versioned ? &versioned->tensor : &((DLManagedTensor *)managed)->tensor;
    if (tensor->device_type != DL_CPU)
        return PyErr_Format(PyExc_BufferError,
                            "only CPU memory can be shared; copy it there first");
    if (!dtype_of(tensor))
        return PyErr_Format(PyExc_BufferError,
                            "wick has no dtype for DLPack's code %d with %d bits", tensor->code,
                            tensor->bits);
    if (PyCapsule_SetName(capsule, capsules[is_versioned].used_name) < 0)
        return NULL;
    char *data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    return wrap_tensor(wk_from_memory(
        data, tensor->shape, tensor->strides, tensor->ndim, dtype_of(tensor),
        versioned && versioned->flags & DL_READ_ONLY, managed, capsules[is_versioned].destroy));
}

PyMethodDef dlpack_functions[] = {
    {"to_dlpack", to_dlpack, METH_VARARGS, "A capsule that shares a tensor's memory."},
    {"from_dlpack", from_dlpack, METH_O, "A tensor that takes over a capsule's memory."},
    {0},
};
