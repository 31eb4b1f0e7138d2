/* The environment in which a program's tasks, data-flow or OpenMP, are shown to a tool. */
#pragma once

typedef void pw_task_variable_setter(void *context, const char *name, const char *value);

/* Calls `set` for each variable that loads the tool at `tool_path` (see runtime/task/tool.h).
 *
 * GCC's OpenMP runtime cannot be watched, but its programs run on LLVM's. So this returns that
 * library's path, for the caller to free; NULL if it is not installed, or
 * if this build cannot follow OpenMP. */
char *pw_task_tool_environment(const char *tool_path, pw_task_variable_setter *set, void *context);
