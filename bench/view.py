"""Times `hindtrace view` as its page uses it. Prints the seconds of `report`, and then those of one
measure; standard error has them all."""

import argparse
import http.client
import json
import math
import random
import subprocess
import sys
import time
from typing import Any
from urllib.parse import urlencode, urlsplit

# As the page has them in a large window.
PIXELS, MARGIN, DEPTH = 1800, 0.2, 90
DIVES, NARROWEST_NS = 8, 50


class Client:
    def __init__(self, address: str) -> None:
        self.address = urlsplit(address)
        self.connection = http.client.HTTPConnection(self.address.netloc)

    def fetch(self, route: str, **query: int) -> bytes:
        self.connection.request("GET", f"{self.address.path}{route}?{urlencode(query)}")
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            sys.exit(f"view.py: {route}: {body.decode()}")
        return body

    def ask(self, route: str, **query: int) -> Any:
        return json.loads(self.fetch(f"api/{route}", **query))

    def time_view(self, middle: float, length: float) -> float:
        wanted, half = 2.5 * length / PIXELS, (0.5 + MARGIN) * length
        window = {"from": max(int(middle - half), 0), "to": int(middle + half),
                  "resolution": 2 ** int(math.log2(wanted)) if wanted >= 2 else 0}
        start = time.perf_counter()
        self.fetch("api/timeline", max_depth=DEPTH, **window)
        return time.perf_counter() - start


def time_gestures(client: Client, origin: int, extent: int) -> list[float]:
    """Dives from the whole run to single calls, halving the view and panning once at each step."""
    seeded = random.Random(1)
    times = []
    for _ in range(DIVES):
        middle, length = origin + seeded.uniform(0, extent), float(extent)
        while length > NARROWEST_NS:
            times.append(client.time_view(middle, length))
            times.append(client.time_view(middle + seeded.choice((-1, 1)) * length / 4, length))
            length /= 2
    return sorted(times)


def time_viewer(trace: str) -> dict[str, float]:
    start = time.perf_counter()
    with subprocess.Popen(["hindtrace", "view", "--no-open", "-i", trace], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as viewer:
        try:
            assert viewer.stdout
            client = Client(viewer.stdout.readline().strip())
            client.fetch("")
            times, shown = {"page": time.perf_counter() - start}, 0
            while not (status := client.ask("status", wait=150, preview=1))["ready"]:
                if status["preview"] > shown:
                    shown = status["preview"]
                    client.fetch("api/preview")
                    times.setdefault("first", time.perf_counter() - start)
            summary = client.ask("summary")
            origin, extent = int(summary["origin"]), summary["extent"]
            client.fetch("api/profile")
            client.time_view(origin + extent / 2, extent)
            times["overview"] = time.perf_counter() - start
            times.setdefault("first", times["overview"])
            gestures = time_gestures(client, origin, extent)
            return {**times, "median": gestures[len(gestures) // 2],
                    "zoom": gestures[len(gestures) * 95 // 100], "slowest": gestures[-1]}
        finally:
            viewer.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("first", "overview", "zoom"),
                        help="until the first picture, until the whole one, or the 95th percentile")
    parser.add_argument("-i", dest="trace", required=True)
    parser.add_argument("--report", metavar="TRACE", help="time report on this one instead")
    arguments = parser.parse_args()

    start = time.perf_counter()
    subprocess.run(["hindtrace", "report", "-i", arguments.report or arguments.trace], check=True,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    reported = time.perf_counter() - start
    times = time_viewer(arguments.trace)
    print({name: round(seconds, 4) for name, seconds in times.items()}, file=sys.stderr)
    print(f"{reported:.6f} {times[arguments.measure]:.6f}")


if __name__ == "__main__":
    main()
