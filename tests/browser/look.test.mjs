import assert from "node:assert/strict";
import test from "node:test";
import { duration } from "../../analyzer/viewer/assets/format.js";
import {
  cell,
  clickSpike,
  eventually,
  guestTrace,
  inAddress,
  open,
  qprofJson,
  rowsOf,
  serve,
} from "./support.mjs";

const GUTTER = 190;
const tab = (page, name) => page.getByRole("tab", { name, exact: true }).click();
const names = async (page, place = "#table") =>
  (await rowsOf(page, place)).map((row) => row.Function);
const spanIn = (page, key) => inAddress(page, key)?.split("_").map(Number);

async function openTrace(t, name, hash = "") {
  const page = await open(t, (await serve(t, ...guestTrace(name))) + hash);
  await page.locator("#table .grid").waitFor();
  return page;
}

/** How many pixels of the timeline have a colour of the style sheet. */
const pixelsOf = (page, name) =>
  page.locator("#timeline").evaluate((canvas, property) => {
    const probe = new OffscreenCanvas(1, 1).getContext("2d");
    probe.fillStyle = getComputedStyle(canvas).getPropertyValue(property);
    probe.fillRect(0, 0, 1, 1);
    const read = (pen) =>
      new Uint32Array(pen.getImageData(0, 0, pen.canvas.width, pen.canvas.height).data.buffer);
    const [wanted] = read(probe);
    return read(canvas.getContext("2d")).filter((pixel) => pixel === wanted).length;
  }, `--${name}`);

test("two clicks lead from the spike's trace to its cause, and the address restores it", async (t) => {
  const page = await openTrace(t, "spike");
  assert.equal(await pixelsOf(page, "lit"), 0);
  await cell(page, "#table", "frame").click();
  await clickSpike(page);

  const check = async (shown) => {
    assert.match(
      await shown.locator("#why .causes li").first().innerText(),
      /^50\.\d ms.*reload_config/s,
    );
    assert.match(await shown.locator("#why").innerText(), /Call 138 /);
    await eventually(async () => assert.ok((await pixelsOf(shown, "lit")) > 1000));
  };
  await check(page);
  const [begin, end] = spanIn(page, "view");
  assert.ok(end - begin > 50e6 && end - begin < 80e6);
  await check(await open(t, page.url()));

  await page.goBack();
  await page.locator("#why").waitFor({ state: "hidden" });
});

test("a priority inversion is flagged, with the thread in between", async (t) => {
  const page = await openTrace(t, "inversion");
  await page.keyboard.press("/");
  await page.keyboard.type("read_s");
  assert.deepEqual(await names(page), ["read_sensor"]);
  await page.keyboard.press("Enter");
  assert.match(
    await page.locator("#why .causes li").first().innerText(),
    /telemetry.*logger.*write_log/s,
  );
  assert.equal(await page.locator("#why .flag").innerText(), "Priority inversion");
  assert.match(
    await page.locator("#why .causes li").first().innerText(),
    /telemetry \(real-time priority \d+\) ran in place of logger \(/,
  );
});

test("hovering tells of a call, and clicking explains it", async (t) => {
  const page = await openTrace(t, "spike", "#view=490000000_520000000&cpus=false");
  const position = { x: 700, y: 22 + 20 + 20 + 17 + 8 };
  await eventually(async () => {
    await page.locator("#timeline").hover({ position });
    assert.match(
      await page.locator("#tooltip").innerText(),
      /^frame.*Blocked\s+50\.4 ms.*200 calls.*median 1\.01 ms/s,
    );
  });
  assert.ok((await pixelsOf(page, "blocked")) > 10_000, "the strip");
  assert.ok((await pixelsOf(page, "blocked-soft")) > 40_000, "inside the calls");
  await page.locator("#timeline").click({ position });
  await page.locator("#why", { hasText: "Call 138 of " }).waitFor();
  assert.match(await page.locator("#why").innerText(), /The median call takes 1\.01 ms/);
});

test("the wheel and WASD zoom and pan", async (t) => {
  const page = await openTrace(t, "spike");
  const after = async (action) => {
    const before = inAddress(page, "view");
    await action();
    await eventually(() => assert.notEqual(inAddress(page, "view"), before));
    await page.waitForTimeout(300);
    const [begin, end] = spanIn(page, "view") ?? [0, Infinity];
    return { begin, length: end - begin };
  };
  await page.locator("#timeline").hover({ position: { x: 800, y: 300 } });
  const wheeled = await after(() => page.mouse.wheel(0, -300));
  assert.ok(wheeled.length < 400e6);
  const closer = await after(() => page.keyboard.press("w"));
  assert.ok(closer.length < wheeled.length);
  const right = await after(() => page.keyboard.press("d"));
  assert.ok(right.begin > closer.begin && Math.abs(right.length - closer.length) < 2);
  assert.ok((await after(() => page.keyboard.press("a"))).begin < right.begin);
  assert.ok((await after(() => page.keyboard.press("s"))).length > closer.length);
  assert.equal((await after(() => page.keyboard.press("0"))).length, Infinity);
});

test("a dragged range gives the figures of qprof report for that range", async (t) => {
  const page = await openTrace(t, "spike");
  await page.mouse.move(GUTTER + 620, 400);
  await page.mouse.down();
  await page.mouse.move(GUTTER + 740, 400, { steps: 3 });
  await page.mouse.up();
  await page.locator("#chips button").waitFor();
  const [begin, end] = await eventually(() => [...spanIn(page, "range")]);
  const report = qprofJson(
    "report",
    ...guestTrace("spike"),
    `--begin=${begin}ns`,
    `--end=${end}ns`,
  );
  const { calls } = report.functions.find((row) => row.name === "frame");
  assert.ok(calls > 10 && calls < 100);
  const callsShown = async () =>
    (await rowsOf(page, "#table")).find((row) => row.Function === "frame").Calls;
  await eventually(async () => assert.equal(await callsShown(), String(calls)));
  await page.keyboard.press("Escape");
  await eventually(async () => assert.equal(await callsShown(), "200"));
});

test("the tables work by keyboard", async (t) => {
  const page = await openTrace(t, "spike");
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.getByRole("tab", { name: "Functions" }).focus();
  await press("Tab", "ArrowDown", "Enter");
  assert.equal(await page.locator("#detail-name").innerText(), "frame");
  await press("Tab", "Enter");
  assert.deepEqual(await names(page), ["frame", "main", "reload_config"]);
  await press("Enter");
  assert.deepEqual(await names(page), ["reload_config", "main", "frame"]);

  await press("Shift+Tab", "Shift+Tab", "ArrowRight");
  await page.getByRole("treegrid").waitFor();
  assert.deepEqual(await names(page), ["▾main", "▾frame", "reload_config"]);
  await press("Tab", "ArrowDown", "ArrowLeft");
  assert.deepEqual(await names(page), ["▾main", "▸frame"]);

  await press("Shift+Tab", "ArrowRight", "Tab", "End");
  const last = page.locator("#table tr.cursor");
  assert.equal(
    await last.getAttribute("aria-rowindex"),
    await page.locator("#table .grid").getAttribute("aria-rowcount"),
  );
});

test("callers, callees, and the functions of one thread or module", async (t) => {
  const page = await openTrace(t, "inversion");
  await tab(page, "Threads");
  await cell(page, "#table", "logger").click();
  await eventually(async () => assert.deepEqual(await names(page), ["write_log"]));
  await page.locator("#chips button").click();
  await tab(page, "Modules");
  await page.locator("#table td").first().click();
  assert.equal(await page.locator("#search").inputValue(), "module:scenarios");
  assert.equal((await names(page)).length, 4);

  const other = await openTrace(t, "spike", "#detail=callers");
  await cell(other, "#table", "frame").click();
  await cell(other, "#detail", "main").waitFor();
  await tab(other, "Callees");
  await cell(other, "#detail", "reload_config").click();
  assert.equal(await other.locator("#detail-name").innerText(), "reload_config");
});

test("the flame graph is weighted by the chosen state", async (t) => {
  const page = await openTrace(t, "inversion");
  await tab(page, "Flame graph");
  for (const [weight, widest] of [
    ["Running", "compress_frame"],
    ["Ready", "write_log"],
    ["Blocked", "main"],
  ]) {
    await tab(page, weight);
    await eventually(async () => {
      await page.locator("#flame").hover({ position: { x: 600, y: 36 } });
      assert.equal(await page.locator("#tooltip strong").innerText(), widest);
    });
  }
});

test("the CPU matrix is that of qprof migrations", async (t) => {
  const page = await openTrace(t, "hop");
  await tab(page, "Migrations");
  const { matrix } = qprofJson("migrations", ...guestTrace("hop"));
  assert.ok(matrix.length > 2);
  for (const pair of matrix) {
    const shown = page
      .locator(".matrix tr")
      .nth(pair.from_cpu + 1)
      .locator("td")
      .nth(pair.to_cpu);
    assert.equal(await shown.innerText(), String(pair.migrations));
  }
});

test("two traces are compared", async (t) => {
  const page = await open(
    t,
    `${await serve(t, ...guestTrace("spike"), "--compare", "snapshot")}#tab=compare`,
  );
  const row = (await rowsOf(page, "#compare-body")).find(
    ({ Function }) => Function === "reload_config",
  );
  assert.deepEqual([row.Change, row["Δ Blocked"]], ["new", "+50.4 ms"]);
  await page.locator("#old-trace").fill("no such trace");
  await page.keyboard.press("Enter");
  await page.locator("#compare-body .bad", { hasText: "no such trace" }).waitFor();
});

test("lost events are stated and drawn", async (t) => {
  const page = await openTrace(t, "lossy");
  assert.match(await page.locator("#warnings").innerText(), /4,?166 events were lost/);
  await eventually(async () => assert.ok((await pixelsOf(page, "bad")) > 10));
});

test("a damaged address still opens the page", async (t) => {
  const page = await openTrace(
    t,
    "spike",
    "#tab=x&view=9_1&call=999_9_9_9&fn=x&rows=a&range=z&table=constructor",
  );
  assert.equal((await names(page)).length, 3);
});

// Full protanopia, deuteranopia and tritanopia (Machado, Oliveira and Fernandes, 2009).
const VISIONS = [
  [
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
  ],
  [
    [0.152, 1.053, -0.205],
    [0.115, 0.786, 0.099],
    [-0.004, -0.048, 1.052],
  ],
  [
    [0.367, 0.861, -0.228],
    [0.28, 0.673, 0.047],
    [-0.012, 0.043, 0.969],
  ],
  [
    [1.256, -0.077, -0.179],
    [-0.078, 0.931, 0.148],
    [0.005, 0.691, 0.304],
  ],
];
const RGB_TO_XYZ = [
  [0.434, 0.376, 0.19],
  [0.213, 0.715, 0.072],
  [0.018, 0.109, 0.873],
];
const apply = (matrix, vector) =>
  matrix.map((row) => row.reduce((sum, k, i) => sum + k * vector[i], 0));

function seenAsLab(css, vision) {
  const linear = css.match(/\d+/g).map((value) => (value / 255) ** 2.2);
  const [x, y, z] = apply(RGB_TO_XYZ, apply(vision, linear)).map((value) =>
    Math.cbrt(Math.max(value, 0.009)),
  );
  return [116 * y - 16, 500 * (x - y), 200 * (y - z)];
}

test("the states and the delays stay apart with any colour blindness, light and dark", async (t) => {
  const page = await openTrace(t, "spike");
  for (const theme of ["light", "dark"]) {
    assert.equal(await page.locator("html").getAttribute("data-theme"), theme);
    // A legend has only the delays of its trace, so this gives one swatch each class in turn.
    const colors = await page.evaluate(async () => {
      const { DELAYS, STATES } = await import("./drawing.js");
      const swatch = document.querySelector(".swatch");
      return [...STATES, ...Object.keys(DELAYS)].map((name) => {
        swatch.className = `swatch ${name}`;
        return getComputedStyle(swatch).backgroundColor;
      });
    });
    assert.equal(colors.length, 7);
    for (const vision of VISIONS)
      for (const [i, a] of colors.entries())
        for (const b of colors.slice(i + 1)) {
          const distance = Math.hypot(
            ...seenAsLab(a, vision).map((value, k) => value - seenAsLab(b, vision)[k]),
          );
          assert.ok(distance > 20, `${a} and ${b} are ${distance} apart`);
        }
    await page.locator("#theme").click();
  }
});

test("the sum of thousands of threads is written in hours", () => {
  assert.deepEqual([35_000e9, 108_000e9].map(duration), ["35,000 s", "30.0 h"]);
});
