"""A main process for tests to freeze and kill. It prints its ports and its workers' pids."""

import asyncio
import sys

from gslbdns.nameserver import pool
from tests.nameserver.running import pids_of, port_of, running


async def main():
    pool.SILENCE_SECONDS = 1.5
    async with running() as public, running(internal=True) as internal:
        print(port_of(public), port_of(internal), *pids_of(public), *pids_of(internal))
        sys.stdout.flush()
        await asyncio.Event().wait()


asyncio.run(main())
