/* The sizes and communicators that NCCL attaches to its ranges in an Nsight Systems export. */
#pragma once

#include "run/formats/import/gpu/nsys_database.h"

#define PW_NSYS_NCCL_ATTRIBUTES 2

/* The maps give each field's offset in a payload, by domain and schema. */
typedef struct pw_nsys_nccl {
    pw_map size_offsets;
    pw_map communicator_offsets;
    char group[sizeof "0123456789abcdef"];
} pw_nsys_nccl;

pw_nsys_nccl pw_nsys_nccl_start(pw_nsys_database *database);
void pw_nsys_nccl_free(pw_nsys_nccl *nccl);
/* Gives how many attributes the current range has. They last until the next call. */
size_t pw_nsys_nccl_read(pw_nsys_nccl *nccl, pw_nsys_database *database, pw_attribute *attributes);
