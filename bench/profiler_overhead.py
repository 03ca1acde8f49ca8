"""How much time the profiler adds to a call. Run: python -m bench.profiler_overhead

The same tool is called bare and wrapped, in alternating batches, in Chromium. A batch includes
storing and relaying its spans, which in use happens later. The figure is the difference between
the median batches.
"""

import sys
from statistics import median

from webmcp_surface.bench.host import launch
from webmcp_surface.bench.profiling.script import standalone_script

LIMITS_MS = {1024: 0.05, 128 * 1024: 0.3}
SHAPES = ("text", "rows", "japanese")

_URL = "http://localhost/"
_MEASURE = """async ([shape, bytes]) => {
  const [BATCHES, CALLS] = [15, 200];
  const row = (id) => ({id, name: `Keyboard ${id}`, category: "boards", price: 89.5, stock: true});
  const weigh = (value) => new Blob([JSON.stringify(value)]).size;
  const text = (unit) => ({content: [{type: "text", text: unit.repeat(bytes / 8)}]});
  const result = {
    text: () => text("keycaps "),
    japanese: () => text("札幌, "),
    rows: () => Array.from({length: Math.ceil(bytes / weigh(row(100)))}, (_, id) => row(id)),
  }[shape]();
  const inputSchema = {type: "object", properties: {query: {type: "string"}}};
  const bare = {name: "search", description: "Search.", inputSchema, execute: async () => result};
  const wrapped = {...bare};
  const profiler = attachProfiler();
  await profiler.ready;
  profiler.instrument(wrapped);
  const times = [[], []];
  for (let batch = 0; batch < BATCHES; batch++) {
    for (const [index, tool] of [bare, wrapped].entries()) {
      await new Promise((resolve) => setTimeout(resolve));
      const start = performance.now();
      for (let call = 0; call < CALLS; call++) await tool.execute({query: "keyboard"});
      if (tool === wrapped) dispatchEvent(new Event("pagehide"));
      times[index].push((performance.now() - start) / CALLS);
    }
  }
  const {calls, resultBytes} = profiler.report().ledger.totals;
  profiler.detach();
  if (calls !== BATCHES * CALLS || resultBytes < calls * bytes) throw new Error("Not all recorded");
  return times;
}"""


def main() -> int:
    missed = False
    with launch() as browser:
        page = browser.new_page()
        page.route(_URL, lambda route: route.fulfill(content_type="text/html", body="<p>"))
        page.add_init_script(standalone_script())
        page.goto(_URL)
        # A browser that has just started is still busy with itself.
        page.wait_for_timeout(3000)
        print(f"{'result':>18}  {'best ms':>8}  {'median ms':>9}  {'limit':>6}")
        for size, limit in LIMITS_MS.items():
            for shape in SHAPES:
                bare, wrapped = page.evaluate(_MEASURE, [shape, size])
                best, typical = min(wrapped) - min(bare), median(wrapped) - median(bare)
                missed |= typical > limit
                label, verdict = f"{size // 1024} KB {shape}", "MISSED" if typical > limit else "ok"
                print(f"{label:>18}  {best:8.3f}  {typical:9.3f}  {limit:6}  {verdict}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
