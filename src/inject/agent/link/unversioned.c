/* A library that only the linker sees. It comes before libc, so these imports get no version. It
 * goes by the loader's name, which every program has, and so holds the loader's one symbol too. */
#include "inject/agent/link/newer_symbols.h"

__asm__(".text\n.irp name, " PW_NEWER_SYMBOLS "\n.type \\name, @function\n\\name: ret\n.endr");
__asm__(".data\n.globl _r_debug\n.type _r_debug, @object\n_r_debug: .quad 0");
