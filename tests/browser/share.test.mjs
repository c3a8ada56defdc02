import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import {
  QPROF,
  build,
  cell,
  clickSpike,
  eventually,
  folder,
  guestTrace,
  open,
  rowsOf,
  run,
  serve,
} from "./support.mjs";

async function openOneFile(t, ...words) {
  run(QPROF, "view", ...words, "--html", "a päge.html");
  const page = await open(t, "about:blank", { offline: true });
  const fetched = [];
  page.on("request", (request) => request.url().startsWith("data:") || fetched.push(request.url()));
  const { href } = pathToFileURL(join(folder, "a päge.html"));
  // Firefox reports no request for the file itself.
  t.after(() => assert.deepEqual([...new Set([href, ...fetched])], [href], "it loads only itself"));
  await page.goto(href);
  await page.locator("#table .grid").waitFor();
  return page;
}

test("the one-file page works alone, and explains the spike", async (t) => {
  const page = await openOneFile(t, ...guestTrace("spike"));
  assert.deepEqual(await page.locator("#tabs button").allInnerTexts(), [
    "Timeline",
    "Flame graph",
    "Migrations",
  ]);
  assert.equal(await page.locator("#warnings").innerText(), "");
  await cell(page, "#table", "frame").click();
  await clickSpike(page);
  assert.match(await page.locator("#why .causes li").first().innerText(), /reload_config/);
  await page.locator(".slowest button").nth(2).click();
  await page.locator("#why", { hasText: "own code of" }).waitFor();
  // The same function and thread, and a call that is none of the slowest.
  const { lanes } = JSON.parse(await page.locator("#answer-timeline").textContent());
  const { thread, row, items } = lanes.find((lane) => lane.kind === "calls" && lane.row === 1);
  const [begin, length] = items.sort((a, b) => a[1] - b[1])[0];
  const call = `call=${[thread, row, begin, length].join("_")}`;
  await page.evaluate((text) => (location.hash = location.hash.replace(/call=\w+/, text)), call);
  await page.locator("#why", { hasText: "open the trace with qprof view" }).waitFor();
  await page.getByRole("tab", { name: "Flame graph" }).click();
  await page.locator("#flame").waitFor();
  await page.getByRole("tab", { name: "Migrations" }).click();
  await page.locator(".matrix").waitFor();
});

test("past its size it keeps the longest calls, says so, and counts them all", async (t) => {
  const page = await openOneFile(t, ...guestTrace("spike"), "--max-calls", "3");
  assert.match(await page.locator("#warnings").innerText(), /keep the 3 longest of 202 calls/);
  const { lanes } = JSON.parse(await page.locator("#answer-timeline").textContent());
  const calls = lanes.filter((lane) => lane.kind === "calls").flatMap((lane) => lane.items);
  assert.deepEqual(
    calls.map((call) => call[1] > 50e6),
    [true, true, true],
  );
  assert.equal((await rowsOf(page, "#table")).find((row) => row.Function === "frame").Calls, "200");
});

const BLOCK = "</script><script>alert(1)</script><!--";

async function checkNamesStayText(page) {
  await cell(page, "#table", BLOCK).click();
  assert.equal(await page.locator("#detail-name").textContent(), BLOCK);
  await clickSpike(page);
  assert.ok((await page.locator("#why .causes").innerText()).includes("<script> ("));
  await page.getByRole("tab", { name: "Threads" }).click();
  await cell(page, "#table", "<script>").waitFor();
  await eventually(async () => {
    await page.locator("#timeline").hover({ position: { x: 600, y: 22 + 20 + 17 + 15 } });
    assert.match(
      await page.locator("#tooltip").innerText(),
      /^<img src=x onerror=alert\(2\)> = -?\d\.5/,
    );
  });
  assert.equal(await page.locator("img, header script, main script").count(), 0);
}

test("names that are markup stay text, served and in one file", async (t) => {
  const trace = '<i>a "trace"';
  run("env", `QPROF_FILE=${trace}`, build("viewed", "-finstrument-functions"), "30");
  for (const page of [await open(t, await serve(t, trace)), await openOneFile(t, trace)]) {
    await checkNamesStayText(page);
    assert.equal(await page.locator("#title").textContent(), trace);
  }
});
