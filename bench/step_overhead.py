"""Time what `bench run` itself adds to a step, on a tool and a button that do nothing."""

import statistics
import tempfile
import time
from pathlib import Path

from webmcp_surface.bench.host import launch, open_page
from webmcp_surface.bench.running.lanes import LANES

STEPS = 20
PAGE = """<button>Idle</button><script>
document.modelContext.registerTool({name: "idle", description: "Idle", execute: () => "Done"})
</script>"""
CALLS = {"dom": ("click", {"ref": "e2"}), "tools": ("idle", {})}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, launch() as browser:
        page = Path(folder, "idle.html")
        page.write_text(PAGE)
        for name, call in CALLS.items():
            with open_page(browser, page.as_uri()) as host:
                lane = LANES[name](host, max_snapshot_chars=1000)
                lane.opening("")
                counted = []
                began = time.process_time()
                for _ in range(STEPS):
                    before = lane.browser_ms
                    lane.definitions()
                    if (result := lane.act(*call)).is_error:
                        raise RuntimeError(result.text)
                    counted.append(lane.browser_ms - before)
                cpu_ms = (time.process_time() - began) * 1000 / STEPS
            print(
                f"{name}: {statistics.median(counted):.0f} ms a step in wall-clock (median), "
                f"{lane.settle_ms / STEPS:.0f} ms settling apart, {cpu_ms:.0f} ms of Python CPU"
            )


if __name__ == "__main__":
    main()
