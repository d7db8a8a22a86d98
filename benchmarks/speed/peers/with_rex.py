"""SWE-ReX: `PORT`. Prints the seconds of one action on the server at that port of the loopback."""

import asyncio
import sys
import time
from statistics import median

from swerex.runtime.abstract import Command
from swerex.runtime.remote import RemoteRuntime


async def actions(port: int) -> list[float]:
    runtime = RemoteRuntime(host="http://127.0.0.1", port=port, auth_token="dummy")
    await runtime.wait_until_alive(timeout=60)
    times = []
    for _ in range(21):
        began = time.perf_counter()
        await runtime.execute(Command(command=["python3", "-c", "print(1)"], check=True))
        times.append(time.perf_counter() - began)
    return times


if __name__ == "__main__":
    print("figures", median(asyncio.run(actions(int(sys.argv[1])))))
