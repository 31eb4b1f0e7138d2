/* Python's binding of <perfwright/annotate.h>. It is in C because a region must cost very little.
 *
 * One build serves every CPython from 3.10 on, with or without the GIL. Those differ in the header
 * of an object, so this file calls only functions of the stable interface, and none of the macros
 * that look into an object, such as Py_INCREF, Py_TYPE and PyLong_Check. For the same reason it is
 * loaded with ctypes: the definition of an extension module is an object. */
#define Py_LIMITED_API 0x030A0000
#include <Python.h>
#include <perfwright/annotate.h>
#include <pthread.h>
#include <stdbool.h>

/* A keyword argument. The texts belong to the objects. */
typedef struct item {
    PyObject *key_object;
    PyObject *value_object;
    const char *key;
    pw_annotate_value value;
} item;

/* What follows the header of a Region. */
typedef struct region {
    PyObject *name_object;
    const char *name;      /* NULL in the one region that does nothing */
    const item *iteration; /* the item that numbers it, or NULL */
    Py_ssize_t item_count;
    item items[];
} region;

/* Set once, as the package is imported. */
static struct {
    size_t header_bytes;
    PyObject *simplify; /* from any value to a bool, int, float or str that fits */
    PyObject *decorate;
    PyObject *region_type;
    PyObject *idle_region;
    PyObject *asyncio_name;
    PyObject *task_id; /* of the one that a loop is running */
} package;

/* Coroutines and generators can end a thread's regions in any order. These are only compared. */
typedef struct open_regions {
    uint64_t task; /* that the recorder was last told of */
    size_t count;
    size_t capacity;
    const PyObject **items;
} open_regions;

/* It is not inlined, since the compiler would then look the address up again at each use. */
static __attribute__((noinline)) open_regions *regions_of_thread(void)
{
    static _Thread_local open_regions open;
    return &open;
}

static pthread_key_t thread_end;

static void forget_regions(void *regions)
{
    open_regions *open = regions;
    free(open->items);
    *open = (open_regions){0};
}

static void watch_thread_ends(void)
{
    pthread_key_create(&thread_end, forget_regions);
}

static bool make_room(open_regions *open)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_thread_ends);
    pthread_setspecific(thread_end, open);
    size_t capacity = 2 * open->capacity + 64;
    const PyObject **items = reallocarray(open->items, capacity, sizeof(PyObject *));
    if (items) {
        open->items = items;
        open->capacity = capacity;
    }
    return items != NULL;
}

static region *region_in(PyObject *object)
{
    return (region *)((char *)object + package.header_bytes);
}

/* Every build's header ends with the type and then the count of items. */
static const PyTypeObject *type_of(PyObject *object)
{
    return ((PyTypeObject **)region_in(object))[-2];
}

static inline bool read_plain_value(PyObject *object, pw_annotate_value *value)
{
    const PyTypeObject *type = type_of(object);
    int overflow = 0;
    if (type == &PyLong_Type || type == &PyBool_Type) {
        value->type = type == &PyLong_Type ? PW_ANNOTATE_INTEGER : PW_ANNOTATE_BOOLEAN;
        value->integer = PyLong_AsLongLongAndOverflow(object, &overflow);
        return overflow == 0;
    }
    if (type == &PyFloat_Type) {
        value->type = PW_ANNOTATE_REAL;
        value->real = PyFloat_AsDouble(object);
        return true;
    }
    if (type != &PyUnicode_Type)
        return false;
    value->type = PW_ANNOTATE_TEXT;
    value->text = PyUnicode_AsUTF8AndSize(object, NULL);
    if (!value->text)
        PyErr_Clear();
    return value->text != NULL;
}

/* Returns a new reference to the object that keeps the value's text, or NULL with an exception. */
static inline PyObject *read_value(PyObject *object, bool as_text, pw_annotate_value *value)
{
    if (read_plain_value(object, value) && (!as_text || value->type == PW_ANNOTATE_TEXT)) {
        Py_IncRef(object);
        return object;
    }
    PyObject *simple =
        PyObject_CallFunctionObjArgs(package.simplify, object, as_text ? Py_True : Py_False, NULL);
    if (simple)
        read_plain_value(simple, value);
    return simple;
}

static inline PyObject *read_text(PyObject *object, const char **text)
{
    pw_annotate_value value = {0};
    PyObject *keeper = read_value(object, true, &value);
    *text = value.text;
    return keeper;
}

static bool read_item(PyObject *key, PyObject *value, item *result)
{
    result->key_object = read_text(key, &result->key);
    result->value_object = result->key_object ? read_value(value, false, &result->value) : NULL;
    return result->value_object != NULL;
}

static void release_item(const item *each)
{
    Py_DecRef(each->key_object);
    Py_DecRef(each->value_object);
}

static PyObject *new_reference(PyObject *object)
{
    Py_IncRef(object);
    return object;
}

static bool is_iteration(const item *each)
{
    return each->value.type == PW_ANNOTATE_INTEGER && each->key[0] == 'i' &&
           strcmp(each->key, "iteration") == 0;
}

static PyObject *create_region(PyObject *name, PyObject *keys, PyObject *const *values)
{
    Py_ssize_t count = keys ? PyTuple_Size(keys) : 0;
    /* PyType_GenericAlloc would take longer, and clear the items in vain. */
    PyObject *object =
        PyObject_Malloc(package.header_bytes + sizeof(region) + (size_t)count * sizeof(item));
    if (!object)
        return PyErr_NoMemory();
    PyObject_InitVar((PyVarObject *)object, (PyTypeObject *)package.region_type, count);
    region *self = region_in(object);
    *self = (region){0};
    self->name_object = read_text(name, &self->name);
    bool is_read = self->name_object != NULL;
    while (is_read && self->item_count < count) {
        Py_ssize_t i = self->item_count++;
        item *each = &self->items[i];
        is_read = read_item(PyTuple_GetItem(keys, i), values[i], each);
        if (is_read && is_iteration(each))
            self->iteration = each;
    }
    if (!is_read)
        Py_DecRef(object);
    return is_read ? object : NULL;
}

static void destroy_region(PyObject *object)
{
    region *self = region_in(object);
    Py_DecRef(self->name_object);
    for (Py_ssize_t i = 0; i < self->item_count; i++)
        release_item(&self->items[i]);
    PyObject_Free(object);
    Py_DecRef(package.region_type);
}

/* asyncio's function that gives the running loop; NULL until the program has imported it. */
static PyObject *loop_getter(void)
{
    static _Atomic(PyObject *) known; /* the load pairs with the store; racing threads agree */
    PyObject *getter = known;
    PyObject *asyncio =
        getter ? NULL : PyDict_GetItemWithError(PyImport_GetModuleDict(), package.asyncio_name);
    if (asyncio) {
        known = getter = PyObject_GetAttrString(asyncio, "_get_running_loop");
        PyErr_Clear(); /* the module may still be being imported */
    }
    return getter;
}

/* 0 outside an asyncio task, which it finds out without running any Python. */
static uint64_t current_task(void)
{
    PyObject *getter = loop_getter();
    if (!getter)
        return 0;
    PyObject *loop = PyObject_CallNoArgs(getter);
    PyObject *id =
        loop && loop != Py_None ? PyObject_CallFunctionObjArgs(package.task_id, loop, NULL) : NULL;
    uint64_t task = id ? PyLong_AsUnsignedLongLongMask(id) : 0;
    Py_DecRef(id);
    Py_DecRef(loop);
    return task;
}

static PyObject *enter_region(PyObject *object, PyObject *nothing)
{
    (void)nothing;
    const region *self = region_in(object);
    open_regions *open = self->name ? regions_of_thread() : NULL;
    if (!open || (open->count == open->capacity && !make_room(open)))
        return new_reference(Py_None);
    uint64_t task = current_task();
    if (PyErr_Occurred()) /* such as KeyboardInterrupt */
        return NULL;
    if (task || open->task)
        pw_coroutine_switch(task);
    open->task = task;
    open->items[open->count++] = object;
    if (self->iteration)
        pw_iteration_begin(self->name, self->iteration->value.integer);
    else
        pw_region_begin(self->name);
    for (const item *each = self->items; each < self->items + self->item_count; each++)
        if (each != self->iteration)
            pw_region_set(each->key, &each->value);
    return new_reference(Py_None);
}

static PyObject *exit_region(PyObject *object, PyObject *const *arguments, Py_ssize_t count)
{
    (void)arguments;
    (void)count;
    open_regions *open = region_in(object)->name ? regions_of_thread() : NULL;
    size_t after = open ? open->count : 0;
    while (after > 0 && open->items[after - 1] != object)
        after--;
    if (after > 0) {
        pw_region_end_outer((unsigned)(open->count - after));
        for (; after < open->count; after++)
            open->items[after - 1] = open->items[after];
        open->count--;
    }
    return new_reference(Py_None);
}

/* As a decorator. */
static PyObject *call_region(PyObject *object, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    const region *self = region_in(object);
    PyObject *function;
    if (!PyArg_UnpackTuple(arguments, "Region", 1, 1, &function))
        return NULL;
    if (!self->name)
        return new_reference(function);
    PyObject *items = PyDict_New();
    bool is_made = items != NULL;
    for (const item *each = self->items; is_made && each < self->items + self->item_count; each++)
        is_made = PyDict_SetItem(items, each->key_object, each->value_object) == 0;
    PyObject *decorated = is_made ? PyObject_CallFunctionObjArgs(package.decorate, function,
                                                                 self->name_object, items, NULL)
                                  : NULL;
    Py_DecRef(items);
    return decorated;
}

static PyObject *make_region(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                             PyObject *keys)
{
    (void)module;
    if (count != 1)
        return PyErr_Format(PyExc_TypeError, "region() takes a name, and then only keywords");
    if (type_of(arguments[0]) != &PyUnicode_Type && PyCallable_Check(arguments[0]))
        return pw_annotate_enabled()
                   ? PyObject_CallFunctionObjArgs(package.decorate, arguments[0], NULL)
                   : new_reference(arguments[0]);
    return pw_annotate_enabled() ? create_region(arguments[0], keys, arguments + 1)
                                 : new_reference(package.idle_region);
}

static void set_counter(const item *each)
{
    if (each->value.type != PW_ANNOTATE_TEXT)
        pw_counter_set(each->key, each->value.type == PW_ANNOTATE_REAL
                                      ? each->value.real
                                      : (double)each->value.integer);
}

static void set_metadata(const item *each)
{
    if (each->value.type == PW_ANNOTATE_INTEGER)
        pw_metadata_set_integer(each->key, each->value.integer);
    else if (each->value.type == PW_ANNOTATE_REAL)
        pw_metadata_set_real(each->key, each->value.real);
    else if (each->value.type == PW_ANNOTATE_BOOLEAN)
        pw_metadata_set_boolean(each->key, (int)each->value.integer);
    else
        pw_metadata_set_text(each->key, each->value.text);
}

static void clear_metadata(const item *each)
{
    pw_metadata_clear(each->key);
}

static bool use_item(PyObject *key, PyObject *value, void (*use)(const item *each))
{
    item each = {0};
    bool is_read = read_item(key, value, &each);
    if (is_read)
        use(&each);
    release_item(&each);
    return is_read;
}

static PyObject *counter(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "counter() takes a name and a number");
    if (pw_annotate_enabled() && !use_item(arguments[0], arguments[1], set_counter))
        return NULL;
    return new_reference(Py_None);
}

static PyObject *metadata(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                          PyObject *keys)
{
    (void)module;
    if (count != 0)
        return PyErr_Format(PyExc_TypeError, "metadata() takes only keywords");
    for (Py_ssize_t i = 0; pw_annotate_enabled() && keys && i < PyTuple_Size(keys); i++)
        if (!use_item(PyTuple_GetItem(keys, i), arguments[i],
                      arguments[i] == Py_None ? clear_metadata : set_metadata))
            return NULL;
    return new_reference(Py_None);
}

static PyObject *pause_recording(PyObject *module, PyObject *nothing)
{
    (void)module;
    (void)nothing;
    pw_recording_pause();
    return new_reference(Py_None);
}

static PyObject *resume_recording(PyObject *module, PyObject *nothing)
{
    (void)module;
    (void)nothing;
    pw_recording_resume();
    return new_reference(Py_None);
}

static PyObject *is_recorded(PyObject *module, PyObject *nothing)
{
    (void)module;
    (void)nothing;
    return PyBool_FromLong(pw_annotate_enabled());
}

#define METHOD(function) (PyCFunction)(void (*)(void))(function)

static PyMethodDef region_methods[] = {
    {"__enter__", enter_region, METH_NOARGS},
    {"__exit__", METHOD(exit_region), METH_FASTCALL},
    {0},
};

static PyMethodDef functions[] = {
    {"region", METHOD(make_region), METH_FASTCALL | METH_KEYWORDS,
     "region(name, /, **metadata)\n--\n\nTimes a `with` block, or each call of a function."},
    {"counter", METHOD(counter), METH_FASTCALL,
     "counter(name, value, /)\n--\n\nAdds a point to a counter on the timeline."},
    {"metadata", METHOD(metadata), METH_FASTCALL | METH_KEYWORDS,
     "metadata(**values)\n--\n\nSets metadata from now on. None clears a key."},
    {"pause", pause_recording, METH_NOARGS, "pause()\n--\n\nStops recording this process."},
    {"resume", resume_recording, METH_NOARGS, "resume()\n--\n\nGoes on recording this process."},
    {"is_recorded", is_recorded, METH_NOARGS,
     "is_recorded()\n--\n\nWhether a tool is collecting the annotations."},
    {0},
};

/* Adds the class Region and the functions to `module`. `header_bytes` is the size of the header
 * of an object that has a count of items. */
__attribute__((visibility("default"))) PyObject *
pw_python_annotate_start(PyObject *module, size_t header_bytes, PyObject *simplify,
                         PyObject *decorate, PyObject *task_id)
{
    PyType_Slot slots[] = {{Py_tp_dealloc, destroy_region},
                           {Py_tp_call, call_region},
                           {Py_tp_methods, region_methods},
                           {0}};
    PyType_Spec spec = {"perfwright.Region", (int)(header_bytes + sizeof(region)), sizeof(item),
                        Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE, slots};
    if (!package.idle_region) {
        package.header_bytes = header_bytes;
        package.simplify = new_reference(simplify);
        package.decorate = new_reference(decorate);
        package.task_id = new_reference(task_id);
        package.asyncio_name = PyUnicode_InternFromString("_asyncio");
        package.region_type = PyErr_Occurred() ? NULL : PyType_FromSpec(&spec);
        package.idle_region = package.region_type
                                  ? PyType_GenericAlloc((PyTypeObject *)package.region_type, 0)
                                  : NULL;
    }
    if (!package.idle_region || PyModule_AddObjectRef(module, "Region", package.region_type) < 0 ||
        PyModule_AddFunctions(module, functions) < 0)
        return NULL;
    return new_reference(Py_None);
}
