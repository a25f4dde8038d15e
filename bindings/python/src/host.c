/* The interpreter as wick's host: the GIL, Ctrl-C, warnings and references.
 *
 * An exception that a callback raises stays set on its thread while the failure travels through C,
 * and so arrives as itself. */
#include "binding.h"

static void *release_the_gil(void *context UNUSED)
{
    return PyEval_SaveThread();
}

static void take_the_gil(void *context UNUSED, void *thread_state)
{
    PyEval_RestoreThread(thread_state);
}

static wk_bool run_signal_handlers(void *context UNUSED)
{
    PyGILState_STATE state = PyGILState_Ensure();
    bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(state);
    return has_raised;
}

static void warn(void *context UNUSED, const char *message)
{
    PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred())
        PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", message);
    PyGILState_Release(state);
}

bool host_connect(void)
{
    wk_host host = {sizeof host, NULL, release_the_gil, take_the_gil, run_signal_handlers, warn};
    return check(wk_set_host(&host));
}

void release_object(void *object)
{
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)object);
    PyGILState_Release(state);
}
