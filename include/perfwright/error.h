/* How Perfwright's libraries report a failure. */
#ifndef PERFWRIGHT_ERROR_H
#define PERFWRIGHT_ERROR_H

typedef enum pw_error_code {
    PW_OK = 0,
    PW_ERROR_USAGE = 1,       /* the caller asked for something that makes no sense */
    PW_ERROR_INPUT = 2,       /* a file or value is malformed or damaged */
    PW_ERROR_NOT_FOUND = 3,   /* a file or a name does not exist */
    PW_ERROR_EXISTS = 4,      /* the output is there already */
    PW_ERROR_SYSTEM = 5,      /* the operating system or another program failed or refused */
    PW_ERROR_MEMORY = 6,      /* out of memory */
    PW_ERROR_UNSUPPORTED = 7, /* well formed, but beyond this build, version or machine */
    PW_ERROR_LIMIT = 8,       /* beyond a stated limit on size, nesting or time */
} pw_error_code;

/* Filled by a function that fails, and left alone by one that succeeds. Passing NULL is allowed. */
typedef struct pw_error {
    pw_error_code code;
    char message[1020]; /* for people: the place, the cause and, where known, the fix */
} pw_error;

#endif
