/* The preloaded modules' imports that glibc 2.17 lacks, or keeps in another library. A static
 * program passes the modules on unasked, and a loader refuses to start a program for whose
 * preloaded library it cannot find a version or a symbol. So these are weak in every file, and have
 * no version. */
#pragma once

#define PW_NEWER_SYMBOLS                                                                           \
    "_dl_find_object, __isoc23_strtol, dladdr, dladdr1, dlclose, dlerror, dlopen, dlsym, dlvsym, " \
    "fstat, fstatat, getrandom, gettid, pthread_attr_getsigmask_np, pthread_attr_getstacksize, "   \
    "pthread_getcpuclockid, pthread_key_create, pthread_setspecific, reallocarray, sem_getvalue, " \
    "stat"

__asm__(".weak " PW_NEWER_SYMBOLS);
