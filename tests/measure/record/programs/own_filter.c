/* Confines itself with no help from libc, so that no wrapper can see it, and then works. It is
 * large, and uses libc's prctl() and syscall() for other things. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cases.h"

#define ALLOW(name)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

__asm__(".text\n.fill 5 << 20, 1, 0xcc");

#ifdef COMPUTED
static volatile long half_of_number = SYS_seccomp / 2;
#define SECCOMP_NUMBER (2 * half_of_number + SYS_seccomp % 2)
#else
#define SECCOMP_NUMBER SYS_seccomp
#endif

static SEPARATE long call_kernel(long number, long first, long second, long third)
{
    register long fourth __asm__("r10") = 0;
    register long fifth __asm__("r8") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(fourth), "r"(fifth)
                     : "rcx", "r11", "memory");
    return number;
}

#ifdef ON_LOAD
__attribute__((constructor))
#endif
int main(void)
{
    static struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), ALLOW(write),
        ALLOW(rt_sigaction), ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_GET_DUMPABLE) >= 0 && syscall(SYS_getpid) > 0);
    CHECK(call_kernel(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0) == 0);
#ifdef BY_PRCTL
    CHECK(call_kernel(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (long)&filter) == 0);
#else
    CHECK(call_kernel(SECCOMP_NUMBER, SECCOMP_SET_MODE_FILTER, 0, (long)&filter) == 0);
#endif
    CHECK(sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, NULL) == 0);
    spin(40 * 1000 * 1000);
    call_kernel(SYS_write, 1, (long)"done\n", 5);
    return (int)call_kernel(SYS_exit_group, 0, 0, 0);
}
