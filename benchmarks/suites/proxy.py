"""What the proxy adds to a request from a real sandbox, and what a large download costs it."""

import asyncio
import subprocess
import sys

import psutil
from aiohttp import web

from benchmarks.measure import family
from benchmarks.report import Row, progress
from tests.fakes.service import Service
from tests.fakes.vendor import Call, Vendor
from tests.install import Install

REQUESTS = 1000
GIGABYTE, PIECE = 1 << 30, 1 << 20
SLACK_MB = 20  # Buffers, a fiftieth of the download.

# Prints the median in ms. It runs in the sandbox, and, as the baseline, straight on the host.
CLIENT = f"""
import http.client, os, ssl, statistics, sys, time, urllib.parse
url, proxy = urllib.parse.urlsplit(sys.argv[1]), os.environ.get("http_proxy", "")[7:]
if url.scheme == "https":
    trust = ssl.create_default_context()
    trust.load_verify_locations(sys.argv[2])
    connection = http.client.HTTPSConnection(proxy or url.netloc, context=trust)
    if proxy:
        connection.set_tunnel(url.netloc)
else:
    connection = http.client.HTTPConnection(proxy or url.netloc)
target, times = sys.argv[1] + "/" if url.scheme == "http" else "/", []
for _ in range({REQUESTS}):
    start = time.perf_counter()
    connection.request("GET", target, headers={{"Authorization": "Bearer " + os.environ.get("TOKEN", "none")}})
    assert connection.getresponse().read().startswith(b"echo")
    times.append(time.perf_counter() - start)
print(statistics.median(times) * 1000)
"""


async def run(scratch):
    (scratch / "a").mkdir()
    (scratch / "b").mkdir()
    with Vendor() as vendor, Service() as plain, Service(scratch / "a") as opened, Service(scratch / "b") as tunnelled:
        install = Install(scratch / "home", vendor)
        install.init("anthropic", "--no-check").check_returncode()

        def in_sandbox(command):
            vendor.script(Call("bash", {"command": command}), "done")
            api.ask("go")
            return vendor.requests[-1].results[-1]

        try:
            api = install.serve()
            api.ask("Hello.")  # A working directory that no conversation owns would be set aside.
            files = install.work()
            (files / "client.py").write_text(CLIENT)
            (files / "ca.pem").write_text(opened.ca.read_text() + tunnelled.ca.read_text())
            api.command("secrets set", name="TOKEN", value="a-made-up-token", host=plain.host)
            api.command("secrets set", name="TOKEN", value="a-made-up-token", host=opened.host, ca=str(opened.ca))
            api.command("egress allow", host=tunnelled.host)
            ways = {"HTTP with a secret": plain, "HTTPS with a secret": opened, "HTTPS in a tunnel": tunnelled}
            for way, service in ways.items():
                direct = float(subprocess.check_output([sys.executable, "client.py", service.url, "ca.pem"], cwd=files))
                proxied = float(in_sandbox(f"python3 client.py {service.url} ca.pem"))
                yield Row(f"added to a keep-alive request, {way}", "{:.2f} ms", proxied - direct, at_most=5)
                yield Row("... as a multiple of the direct request", "{:.1f} x", proxied / direct)
            for way, trust in (("HTTPS with a secret", ""), ("HTTPS in a tunnel", "--cacert ca.pem")):
                ways[way].routes["/large"] = _large
                curl = f'curl -sS {trust} -H "X-Key: $TOKEN" -o /dev/null -w "%{{size_download}} %{{time_total}}"'
                progress(f"Downloading 1 GB, {way}")
                output, growth = await _watching(install, in_sandbox, f"{curl} {ways[way].url}/large")
                size, seconds = map(float, output.split())
                assert size == GIGABYTE, output
                yield Row(f"growth of host and runner during 1 GB, {way}", "{:.1f} MB", growth, at_most=SLACK_MB)
                yield Row("... its speed", "{:.0f} MB/s", size / seconds / 1e6)
        finally:
            install.stop()


async def _large(request):
    await (response := web.StreamResponse()).prepare(request)
    piece = bytes(range(256)) * (PIECE // 256)
    for _ in range(GIGABYTE // PIECE):
        await response.write(piece)
    return response


async def _watching(install, work, *arguments):
    """The result, and how far the memory of the processes that ran before rose meanwhile."""
    processes = family(psutil.Process(install.process.pid))

    def megabytes():
        return sum(process.memory_info().rss for process in processes) / 1e6

    before = peak = megabytes()
    working = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    while not working.done():
        await asyncio.wait([working], timeout=0.05)
        peak = max(peak, megabytes())
    return working.result(), peak - before
