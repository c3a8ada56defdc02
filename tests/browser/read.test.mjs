// The page agrees with the commands, and can be read.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { duration } from "../../analyzer/viewer/assets/format.js";
import {
  LIBRARY,
  QPROF,
  cell,
  clickSpike,
  eventually,
  folder,
  guestTrace,
  inAddress,
  isWhole,
  open,
  qprofJson,
  rowsOf,
  run,
  serve,
} from "./support.mjs";

const tab = (page, name) => page.getByRole("tab", { name, exact: true }).click();
const texts = (page, selector) => page.locator(selector).allInnerTexts();
const expectInAddress = (page, key, value) =>
  eventually(() => assert.equal(inAddress(page, key), value));

/** One server and one page for several tests. `reset` starts each at an address. */
async function share(t, ...words) {
  const url = await serve(t, ...words);
  const page = await open(t, url);
  const summary = await (await fetch(`${url}api/summary`)).json();
  const reset = async (hash = "") => {
    await page.evaluate((text) => {
      document.activeElement.blur();
      history.pushState(null, "", `#${text}`);
      dispatchEvent(new PopStateEvent("popstate"));
    }, hash);
    await page.locator("main .grid:visible").first().waitFor();
  };
  const numberOf = (name) => summary.threads.findIndex((thread) => thread.name === name);
  return { page, url, summary, reset, numberOf };
}

async function search(page, text) {
  await page.keyboard.press("/");
  await page.keyboard.type(text);
}

/** The lit name of the thread that the page went to is in sight. */
const expectThreadInSight = (page) =>
  eventually(async () => {
    const rows = await page.locator("#timeline").evaluate((canvas) => {
      const { data } = canvas.getContext("2d").getImageData(6, 0, 1, canvas.height);
      return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xffffeae1).length;
    });
    assert.ok(rows >= 18, `${rows} rows of pixels are lit`);
  });

test("the inversion's trace", async (t) => {
  const { page, url, summary, reset, numberOf } = await share(t, ...guestTrace("inversion"));

  await t.test("the why panel has the command's headline, causes and waits", async () => {
    const words = ["why", ...guestTrace("inversion"), "--function", "read_sensor"];
    const why = qprofJson(...words);
    await cell(page, "#table", "read_sensor").click();
    await clickSpike(page);
    await page.locator("#why .causes").waitFor();
    const [headline] = await texts(page, "#why .headline");
    assert.ok(run(QPROF, ...words).replace(/\s+/g, " ").includes(` ${headline} `), headline);
    assert.ok(headline.includes(why.headline.text));
    assert.deepEqual(
      (await texts(page, "#why .causes .text")).map((text) => text.toLowerCase()),
      why.causes.map(({ text }) => text.toLowerCase()),
    );
    const [wait] = await texts(page, "#why .waits li");
    assert.match(wait, /^112 ms 99%\s*control \(240\) waited for logger \(242\) to release a lock/);
    assert.match(wait, /control in: read_sensor\nlogger woke it in: write_log$/);
  });

  await t.test("only a thread with a real share of the blame gets a lane", async () => {
    const { tid } = summary.threads.find((thread) => thread.listed && !thread.rows);
    const hasLane = (ns) =>
      page.evaluate(
        async (cause) => {
          const { state } = await import("./state.js");
          const { chainThreads } = await import("./layout.js");
          state.why.causes.unshift(cause);
          const chain = chainThreads();
          state.why.causes.shift();
          return chain.has(cause.tid);
        },
        { tid, ns, through: [] },
      );
    assert.deepEqual([await hasLane(50_000), await hasLane(5_000_000)], [false, true]);
  });

  await t.test("Back undoes Esc", async () => {
    await page.keyboard.press("Escape");
    await page.keyboard.press("Escape");
    await page.locator("#detail").waitFor({ state: "hidden" });
    await page.goBack();
    await page.locator("#detail").waitFor();
    assert.ok(await page.locator("#why").isHidden());
    await page.goBack();
    await page.locator("#why .causes").waitFor();
  });

  await t.test("a click on a wait in a thread's strip explains it", async () => {
    const why = await (await fetch(`${url}api/why?label=read_sensor`)).json();
    const { begin_ns, end_ns } = why.call;
    await reset(`view=${begin_ns}_${end_ns}&cpus=false`);
    const { x, y } = await page.locator("#timeline").boundingBox();
    let down = 0;
    await eventually(async () => {
      await page.mouse.move(x + 700, y + (down = (down + 4) % 300));
      assert.match(await page.locator("#tooltip").innerText(), /^Blocked for.*In read_sensor/s);
    });
    await page.mouse.click(x + 700, y + down);
    await page.locator("#why h2", { hasText: "Why control waited 112 ms" }).waitFor();
    // Its strip stays in sight, however many rows of calls lie below it.
    await reset(`others=true&call=${numberOf("control")}_99_${begin_ns + 1_000_000}_1_2`);
    assert.equal(await page.locator("#lanes").evaluate((lanes) => lanes.scrollTop), 0);
  });

  await t.test("the shortcuts work whatever has the focus", async () => {
    const { key } = summary.functions[0];
    for (const focused of ["#arrows", "#theme", "#splitter", "#table .grid", "#search"]) {
      await reset(`fn=${encodeURIComponent(key)}`);
      await page.locator("#detail").waitFor();
      const press = (name) => page.locator(focused).press(name);
      await press("Escape");
      await page.locator("#detail").waitFor({ state: "hidden" });
      if (focused === "#search") continue;
      await press("w");
      await eventually(() => assert.ok(inAddress(page, "view")));
      await press("/");
      assert.equal(await page.evaluate(() => document.activeElement.id), "search");
      await press("?");
      assert.ok(await page.locator("#help").isVisible());
      await page.keyboard.press("Escape");
    }
  });

  await t.test("a search does not fire later on another function", async () => {
    await reset(`tid=${summary.threads[numberOf("logger")].tid}`);
    await search(page, "read_sensor");
    await page.keyboard.press("Enter");
    await page.locator("#detail", { hasText: "No single call of it is here" }).waitFor();
    await cell(page, "#table", "write_log").click();
    await page.locator("#plot[data-slowest]").waitFor();
    assert.ok(await page.locator("#why").isHidden());
  });

  await t.test("threads and processes are found by name and by id", async () => {
    const { pid, tid } = summary.threads[numberOf("logger")];
    const ofProcess = summary.threads.filter((thread) => thread.listed && thread.pid === pid);
    const main = ofProcess.find((thread) => thread.tid === pid);
    const found = async (text) => {
      await reset("table=threads");
      await page.locator("#search").fill(String(text));
      return (await rowsOf(page, "#table")).map((row) => Number(row.TID)).sort();
    };
    assert.deepEqual(await found("LOGG"), [tid]);
    assert.deepEqual(await found(tid), [tid]);
    assert.deepEqual(await found(pid), ofProcess.map((thread) => thread.tid).sort());
    assert.ok((await found(main.name)).includes(tid));
    await reset();
    await search(page, String(tid));
    await page.locator("#table-note button", { hasText: "1 thread" }).waitFor();
    await page.keyboard.press("Enter");
    await expectInAddress(page, "thread", String(numberOf("logger") + 1));
    await expectThreadInSight(page);
  });

  await t.test("choosing a thread goes to it, also among the folded others", async () => {
    await reset("table=threads");
    await page.locator("#table .grid").press("End");
    await page.keyboard.press("Enter");
    await expectInAddress(page, "others", "true");
    await expectThreadInSight(page);
    await eventually(() => assert.ok(Number(inAddress(page, "scroll")) > 0));
  });
});

test("a range cuts a call that crosses a bound, as --begin and --end do", async (t) => {
  const { page, summary, reset } = await share(t, ...guestTrace("spike"));
  const ask = (...words) => qprofJson("why", ...guestTrace("spike"), "-f", "frame", ...words);
  await cell(page, "#table", "frame").click();
  await clickSpike(page);
  const [, , spike] = await eventually(() => inAddress(page, "call").split("_").map(Number));
  const fn = `fn=${encodeURIComponent(summary.functions.find((row) => row.name === "frame").key)}`;
  const choose = async (begin, end, label) => {
    const why = ask(`--begin=${begin}ns`, `--end=${end}ns`);
    await reset(`${fn}&range=${begin}_${end}`);
    await page.locator(".slowest button", { hasText: label(why.call.wall_ns) }).first().click();
    await page.locator("#why", { hasText: `Call ${why.call.number} of ${why.calls} ` }).waitFor();
    assert.match(await page.locator("#why h2").innerText(), RegExp(duration(why.call.wall_ns)));
    assert.equal((await texts(page, "#why .headline"))[0], why.summary[1]);
    return why.call.wall_ns;
  };

  const slowest = await choose(spike - 20e6, spike + 30e6, duration);
  assert.ok(slowest < 10e6);
  assert.equal((await texts(page, ".slowest button"))[0], duration(slowest));
  await page.locator("#detail-facts", { hasText: `max ${duration(slowest)}` }).waitFor();
  await clickSpike(page);
  await page.locator("#why", { hasText: /took 30\.0 ms.*The call is incomplete/ }).waitFor();

  assert.equal(await choose(spike + 10e6, spike + 20e6, (ns) => `≥ ${duration(ns)}`), 10e6);
});

test("the one-file page of a trace with lost events explains its slowest calls", async (t) => {
  run(QPROF, "view", ...guestTrace("lossy"), "--html", "lossy.html");
  const page = await open(t, pathToFileURL(join(folder, "lossy.html")).href);
  const { calls } = qprofJson("calls", ...guestTrace("lossy"), "-f", "fib", "--slowest", "3");
  await cell(page, "#table", "fib").click();
  for (const [place, call] of calls.entries()) {
    await page.locator(".slowest button").nth(place).click();
    await page.locator("#why h2", { hasText: duration(call.wall_ns) }).waitFor();
    await page.locator("#why .causes li").first().waitFor();
  }
  assert.equal(calls.length, 3);
  await cell(page, "#table", "main").click();
  await page.locator(".slowest button", { hasText: "≥ 108 ms" }).click();
  await page.locator("#why", { hasText: /main took 108 ms.*Largest cause.*incomplete/ }).waitFor();
});

test("each migration is listed with its stack, and leads to its thread", async (t) => {
  const { page, summary, reset } = await share(t, ...guestTrace("hop"));
  const { migrations } = qprofJson("migrations", ...guestTrace("hop"));
  const numberOf = ({ tid }) => summary.threads.findIndex((thread) => thread.tid === tid);
  const list = page.getByRole("grid", { name: "Each migration" });
  const hops = migrations.filter(({ stack }) => stack.includes("hop_to"));
  const folded = numberOf(hops[0]);
  await reset(`tab=migrations&rows=${folded}_0`);
  assert.equal(await list.getAttribute("aria-rowcount"), String(migrations.length + 1));
  await search(page, "hop_to");
  assert.equal(await list.getAttribute("aria-rowcount"), String(hops.length + 1));
  await list.press("ArrowDown");
  assert.equal(await page.locator("#migration-stack").innerText(), "main › hop_to");
  const { Stack, CPU } = (await rowsOf(page, ".card.wide"))[1];
  assert.deepEqual([Stack, CPU], ["main › hop_to", `${hops[1].from_cpu} → ${hops[1].to_cpu}`]);
  await page.keyboard.press("Enter");
  await expectInAddress(page, "thread", String(folded + 1));
  assert.equal(inAddress(page, "rows"), null);
  await expectThreadInSight(page);

  await page.goBack();
  await page.locator("#search").fill("");
  await list.press("End");
  await list.locator("tr.cursor").click();
  await expectInAddress(page, "thread", String(numberOf(migrations.at(-1)) + 1));
  assert.equal(inAddress(page, "others"), "true");
  await expectThreadInSight(page);
  const [begin, end] = inAddress(page, "view").split("_").map(Number);
  const moment = Number(inAddress(page, "moment"));
  assert.ok(begin < moment && moment < end && end - begin < 50e6);

  // The first line under the bars is that of the recorded thread.
  await reset(`tab=migrations&rows=${folded}_0`);
  const chart = page.getByRole("img", { name: "Migrations over time" });
  await eventually(async () => assert.ok((await chart.boundingBox()).height > 130));
  await chart.click({ position: { x: 800, y: 112 } });
  await expectInAddress(page, "thread", String(folded + 1));
  assert.equal(inAddress(page, "rows"), null);
});

test("C++ names keep their method in a small window, and are whole on request", async (t) => {
  const hooks = ["-finstrument-functions", "-finstrument-functions-exclude-file-list=/usr/"];
  run("g++", "-g", ...hooks, resolve("tests/programs/long_names.cc"), "-o", "long", ...LIBRARY);
  run("env", "QPROF_FILE=long.qprof", "./long");
  const { page, summary } = await share(t, "long.qprof", "--compare", "long.qprof");
  const { name, short_name } = summary.functions.find((row) => row.name.includes("::look_up("));
  assert.ok(name.length > 1000 && short_name.endsWith("look_up"));
  await page.setViewportSize({ width: 1024, height: 700 });
  await page.evaluate(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    window.written = [];
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
      window.written.push(text);
      fillText.call(this, text, ...place);
    };
  });
  const expectBar = () =>
    eventually(async () => {
      const written = await page.evaluate(() => window.written.splice(0));
      assert.ok(written.some((text) => text.includes("look_up")));
    });

  await search(page, "long_names.cc:look_up");
  await eventually(async () => assert.equal((await rowsOf(page, "#table")).length, 1));
  await page.keyboard.press("Enter");
  await page.locator("#why .causes").waitFor();
  await expectBar();
  for (const place of ["#table", "#detail-name"])
    assert.ok(await isWhole(page.locator(place).getByText("look_up", { exact: true })), place);
  assert.match(await page.locator("#detail-origin").innerText(), /^long_names\.cc:\d+$/);
  assert.ok(await isWhole(page.locator("#detail-origin")));
  assert.doesNotMatch(await page.locator("body").innerText(), /basic_string/);

  await page.getByRole("button", { name: "Full name" }).click();
  assert.equal(await page.locator("#full-name").innerText(), name);
  await page.keyboard.press("Escape");
  await tab(page, "Call tree");
  await eventually(async () => assert.ok(await isWhole(cell(page, "#table", "look_up"))));

  const [, row] = inAddress(page, "call").split("_").map(Number);
  await eventually(async () => {
    await page.locator("#timeline").hover({ position: { x: 430, y: 22 + 20 + 17 * row + 8 } });
    assert.equal(await page.locator("#tooltip strong").innerText(), short_name);
  });
  assert.ok((await page.locator("#tooltip").boundingBox()).height < 260);
  const key = encodeURIComponent(inAddress(page, "fn"));
  await page.evaluate(`location.hash = "fn=${key}&tailOf=${key}&tailFrom=1"`);
  await page.locator("#tail .causes").waitFor();
  assert.ok(await isWhole(page.locator("#tail h2").getByText("look_up", { exact: true })));
  await page.evaluate(() => window.written.splice(0));
  await tab(page, "Flame graph");
  await expectBar();
  await tab(page, "Compare");
  await page.locator("#show-noise").check();
  assert.ok(await isWhole(cell(page, "#compare-body", "look_up")));
  // The maps in the parameters of look_up do not count.
  await page.locator("#search").fill("ma");
  const found = await rowsOf(page, "#compare-body");
  assert.ok(found.length > 0 && found.every((one) => one.Function.startsWith("main")));

  const url = await serve(t, "long.qprof", "--compare", "long.qprof", "--full-names");
  const whole = await open(t, `${url}#tab=compare&search=look_up`);
  await whole.locator("#show-noise").check();
  assert.equal((await rowsOf(whole, "#compare-body"))[0].Function, name);
  await whole.locator("#compare-body tr[data-row='0']").click();
  assert.equal(await whole.locator("#detail-name").textContent(), name);
});

test("Compare leads to the right one of two namesakes", async (t) => {
  const part = (name) => `static void work(void) {}\nvoid ${name}(void) { work(); }\n`;
  writeFileSync(join(folder, "one.c"), part("one"));
  writeFileSync(join(folder, "two.c"), `${part("two")}void one(void); int main() { one(); two(); }`);
  run("cc", "-g", "-finstrument-functions", "one.c", "two.c", "-o", "twins", ...LIBRARY);
  run("env", "QPROF_FILE=twins.qprof", "./twins");
  const { page } = await share(t, "twins.qprof", "--compare", "twins.qprof");
  for (const file of ["one.c", "two.c"]) {
    await tab(page, "Compare");
    await page.locator("#show-noise").check();
    await page.locator("#compare-body td", { hasText: file }).click();
    assert.equal(await page.locator("#detail-origin").innerText(), `${file}:1`);
  }
});
