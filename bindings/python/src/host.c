/* The interpreter as wick's host: the GIL, Ctrl-C, warnings and references.
 *
 * An exception that a callback raises stays set on its thread while the failure travels through C,
 * and so arrives as itself. */
#include "binding.h"

#include <pthread.h>

static void *release_the_gil(void *context UNUSED)
{
    return PyEval_SaveThread();
}

static void take_the_gil(void *context UNUSED, void *thread_state)
{
    PyEval_RestoreThread(thread_state);
}

bool enter_python(PyGILState_STATE *state)
{
    if (!Py_IsInitialized())
        return false;
    *state = PyGILState_Ensure();
    return true;
}

static _Atomic unsigned long main_thread;

/* As a pending call it runs on the main thread, whichever thread imports wick. */
static int note_main_thread(void *argument UNUSED)
{
    main_thread = PyThread_get_thread_ident();
    return 0;
}

static void after_fork_in_child(void)
{
    note_main_thread(NULL);
}

/* Only the main thread runs them. Python ends a daemon thread that asks for the GIL while it shuts
 * down, which here would be in the middle of a kernel whose helpers are using that thread's stack.
 */
static wk_bool run_signal_handlers(void *context UNUSED)
{
    PyGILState_STATE state;
    if (PyThread_get_thread_ident() != main_thread || !enter_python(&state))
        return false;
    bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(state);
    return has_raised;
}

/* Counts the frames out to the first that is not the package's own, which a warning should name. */
static Py_ssize_t level_of_caller(void)
{
    Py_ssize_t level = 1;
    PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    for (bool is_own = true; frame && frame != Py_None && is_own; level += is_own) {
        PyObject *globals = PyObject_GetAttrString(frame, "f_globals");
        PyObject *name = globals ? PyDict_GetItemString(globals, "__name__") : NULL;
        const char *text = name && PyUnicode_Check(name) ? PyUnicode_AsUTF8(name) : NULL;
        is_own = text && strncmp(text, "wick.", strlen("wick.")) == 0;
        Py_XDECREF(globals);
        Py_SETREF(frame, PyObject_GetAttrString(frame, "f_back"));
    }
    Py_XDECREF(frame);
    PyErr_Clear(); /* a warning from the wrong line is better than none */
    return level;
}

static void warn(void *context UNUSED, const char *message)
{
    PyGILState_STATE state;
    if (!enter_python(&state))
        return;
    if (!PyErr_Occurred())
        PyErr_WarnFormat(PyExc_UserWarning, level_of_caller(), "%s", message);
    PyGILState_Release(state);
}

bool host_connect(void)
{
    if (Py_AddPendingCall(note_main_thread, NULL) < 0 ||
        pthread_atfork(NULL, NULL, after_fork_in_child) != 0)
        return PyErr_NoMemory();
    wk_host host = {sizeof host, NULL, release_the_gil, take_the_gil, run_signal_handlers, warn};
    return check(wk_set_host(&host));
}

void release_object(void *object)
{
    PyGILState_STATE state;
    if (!enter_python(&state))
        return;
    Py_DECREF((PyObject *)object);
    PyGILState_Release(state);
}
