"""The entry point of a worker process. Only the pool runs it."""

import gc
import resource
import signal
import sys
from contextlib import suppress

# These go to the whole process group. A worker must answer until the main process has drained.
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_IGN)


def main() -> None:
    import msgspec
    import uvloop

    from gslbdns.nameserver.channel import Launch
    from gslbdns.nameserver.worker import Worker

    with suppress(ValueError, OSError):
        _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    # Never run a full collection: it walks the whole table, which has no reference cycles.
    gc.freeze()
    gc.set_threshold(700, 5, 2**31 - 1)
    uvloop.run(Worker(msgspec.json.decode(sys.argv[1], type=Launch)).run())


main()
