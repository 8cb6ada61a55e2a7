"""Libraries that change what one process sees. Each function returns that process's `env`."""

from tests.lab.processes import run

_CLOCK = r"""
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME)
        now->tv_sec += VALUE;
    return failed;
}

time_t time(time_t *out) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return out ? *out = now.tv_sec : now.tv_sec;
}
"""
_MARK = r"""
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int socket(int family, int type, int protocol) {
    int made = syscall(SYS_socket, family, type, protocol), mark = VALUE;
    if (made >= 0 && (family == AF_INET || family == AF_INET6))
        setsockopt(made, SOL_SOCKET, SO_MARK, &mark, sizeof mark);
    return made;
}
"""


def skewed_clock(folder, seconds):
    """The wall clock is this far ahead, for OpenSSL as well as for Python."""
    return _preload(folder / f"clock{seconds}.so", _CLOCK, seconds)


def marked_packets(folder, mark):
    """Every packet that the process sends has this mark, for `Network.blocking` to match."""
    return _preload(folder / f"mark{mark}.so", _MARK, mark)


def _preload(library, source, value):
    run("gcc", "-shared", "-fPIC", f"-DVALUE={value}", "-xc", "-o", library, "-", input=source)
    return {"LD_PRELOAD": str(library)}
