/* Sharing CPU memory through DLPack capsules, versioned (1.x) or not. */
#include "binding.h"

/* The structs of the DLPack specification. */
enum { DL_CPU = 1, DL_CUDA_HOST = 3, DL_ROCM_HOST = 11 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };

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
    Lent lent;
} Export;

/* The consumer may call these on any thread, with or without the GIL, and even after Python has
 * shut down, when the loan is left alone. */
static void end_export(Export *export)
{
    PyGILState_STATE state;
    if (enter_python(&state)) {
        wk_release(export->lent.loan);
        PyGILState_Release(state);
    }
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

static DLTensor describe_lent(Lent *lent)
{
    wk_tensor_info *info = &lent->info;
    return (DLTensor){.data = info->numel > 0 ? lent->data : NULL,
                      .device_type = DL_CPU,
                      .ndim = (int32_t)info->ndim,
                      .code = codes[info->dtype],
                      .bits = (uint8_t)(8 * wk_dtype_size(info->dtype)),
                      .lanes = 1,
                      .shape = info->shape,
                      .strides = info->strides};
}

static PyObject *to_dlpack(PyObject *module UNUSED, PyObject *args)
{
    wk_tensor handle;
    int is_versioned, is_copy;
    if (!PyArg_ParseTuple(args, "O&pp", parse_tensor, &handle, &is_versioned, &is_copy))
        return NULL;
    Export *export = PyMem_RawMalloc(sizeof *export);
    if (!export)
        return PyErr_NoMemory();
    if (!lend_memory(handle, &export->lent)) {
        PyMem_RawFree(export);
        return NULL;
    }
    DLTensor tensor = describe_lent(&export->lent);
    uint64_t flags = (export->lent.read_only ? DL_READ_ONLY : 0) | (is_copy ? DL_IS_COPIED : 0);
    if (is_versioned)
        export->versioned = (DLManagedTensorVersioned){1, 0, NULL, end_versioned, flags, tensor};
    else
        export->plain = (DLManagedTensor){tensor, NULL, end_plain};
    PyObject *capsule =
        export->lent.read_only && !is_versioned
            ? PyErr_Format(PyExc_BufferError, "read-only memory needs DLPack 1.0 or later")
            : PyCapsule_New(export, capsules[is_versioned].name, destroy_unused);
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

/* The strides of `tensor` as wick takes them, or false if it cannot view that memory. Where there
 * is no step to take, a stride may be anything. */
static bool check_layout(const DLTensor *tensor, const char *data, int64_t strides[WK_MAX_DIMS])
{
    bool is_sound = tensor->ndim <= WK_MAX_DIMS && (uintptr_t)data % (tensor->bits / 8) == 0;
    for (int dim = 0; is_sound && tensor->strides && dim < tensor->ndim; dim++) {
        strides[dim] = Py_MAX(tensor->strides[dim], 0);
        is_sound = tensor->strides[dim] >= 0 || tensor->shape[dim] <= 1 || !data;
    }
    if (!is_sound)
        PyErr_Format(PyExc_BufferError,
                     "memory with a negative stride, unaligned elements or more than %d dimensions "
                     "cannot be shared; copy it first",
                     WK_MAX_DIMS);
    return is_sound;
}

/* A capsule that is refused stays unused, and so calls its deleter itself. */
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
    int32_t place = tensor->device_type;
    if (place != DL_CPU && place != DL_CUDA_HOST && place != DL_ROCM_HOST)
        return PyErr_Format(PyExc_BufferError,
                            "only CPU memory can be shared; copy it there first");
    if (!dtype_of(tensor))
        return PyErr_Format(PyExc_BufferError,
                            "wick has no dtype for DLPack's code %d with %d bits", tensor->code,
                            tensor->bits);
    char *data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    int64_t strides[WK_MAX_DIMS];
    if (!check_layout(tensor, data, strides) ||
        PyCapsule_SetName(capsule, capsules[is_versioned].used_name) < 0)
        return NULL;
    return wrap_tensor(wk_from_memory(
        data, tensor->shape, tensor->strides ? strides : NULL, tensor->ndim, dtype_of(tensor),
        versioned && versioned->flags & DL_READ_ONLY, managed, capsules[is_versioned].destroy));
}

PyMethodDef dlpack_functions[] = {
    {"to_dlpack", to_dlpack, METH_VARARGS, "A capsule that shares a tensor's memory."},
    {"from_dlpack", from_dlpack, METH_O, "A tensor that takes over a capsule's memory."},
    {0},
};
