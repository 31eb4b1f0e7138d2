/* Readable names for the types of OpenMP tasks, which arrive as "FILE+0xOFFSET". */
#pragma once

#include "store/writer.h"

/* The frame of a task type named like "factor (lu.c:42)", as far as the file's symbols allow. */
pw_id pw_task_site_frame(pw_writer *writer, const char *site, int pid, const char *debug_folder);
