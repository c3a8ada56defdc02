// The tail, lateness, locks, waits, source and findings, each against the command that has them.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { count, duration } from "../../analyzer/viewer/assets/format.js";
import {
  QPROF,
  cell,
  eventually,
  folder,
  guestTrace,
  isWhole,
  open,
  qprofJson,
  rowsOf,
  run,
  serve,
} from "./support.mjs";

const INT64_MAX = "9223372036854775807";
const tab = (page, name) => page.getByRole("tab", { name, exact: true }).click();
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const shows = (page, place, hasText) => page.locator(place, { hasText }).first().waitFor();

test("a recording's answers are pictures", async (t) => {
  const [source, program] = [resolve("tests/programs/pictured.c"), join(folder, "pictured")];
  run(QPROF, "cc", "cc", "-g", "-O1", "-pthread", source, "-o", program);
  run(QPROF, "record", "-o", "pictured.data", "--", program);
  const ask = (command, ...words) => qprofJson(command, "pictured.data", ...words);
  const report = ask("report");
  const url = await serve(t, "pictured.data");
  const page = await open(t, url);
  const needsBpf = { skip: report.scheduler !== "bpf" && "it needs the source bpf" };
  const choose = async (name, detail) => {
    await page.evaluate('location.hash = ""');
    await page.locator("#detail").waitFor({ state: "hidden" });
    if (!name) return;
    await cell(page, "#table", name).click();
    if (detail) await tab(page, detail);
  };

  await t.test("the trace opens with its findings, each a click from its cause", async () => {
    await page.locator(".finding", { hasText: /^Tailrequest took/ }).click();
    await shows(page, "#tail .causes li", "fetch");
    // A range and a period that leave nothing of it do not hide a finding.
    const { functions } = await (await fetch(`${url}api/summary`)).json();
    const loopOf = encodeURIComponent(functions.find(({ name }) => name === "step").key);
    await page.evaluate(`location.hash = "range=1_1000&period=1000000000&loopOf=${loopOf}"`);
    await page.locator(".finding", { hasText: /^Latestep missed/ }).click();
    await shows(page, "#why .causes li", "dawdle");
  });

  await t.test(
    "a tail from the histogram has the causes and the calls of the commands",
    async () => {
      await choose("request");
      const plot = page.locator("#plot[data-slowest]");
      const top = Number((await plot.getAttribute("data-slowest")).split(",")[1]);
      await plot.click({ position: { x: (await plot.boundingBox()).width - 40, y: top + 8 } });
      await shows(page, "#tail .tags", "customer = <b>big</b>");
      await shows(page, "#tail .tags", `account = ${INT64_MAX}`);
      const from = await eventually(() => /tailFrom=(\d+)/.exec(page.url())[1]);
      const filter = ["--function", "request", "--slower-than", `${from}ns`];
      const { causes, explained } = ask("why", ...filter);
      const card = await page.locator("#tail .causes li").first().innerText();
      assert.ok(card.includes(`Slow\n${duration(causes[0].ns / explained)}`), card);
      assert.ok(card.includes(`Typical\n${duration(causes[0].typical_ns)}`), card);

      const { calls } = ask("calls", ...filter);
      const rows = await rowsOf(page, "#table");
      assert.deepEqual(
        rows.map((row) => [row.Call, row.Tags]),
        calls.map(({ number, tags }) => [
          count(number),
          `id=${tags.id} customer=${tags.customer}${tags.account ? ` account=${INT64_MAX}` : ""}`,
        ]),
      );
      await page.locator("#table tr[data-row='1']").click();
      await shows(page, "#why", `Call ${calls[1].number} of 300`);
      await page.keyboard.press("Escape");
      await page.reload();
      await shows(page, "#tail h2", "Why request takes over");
    },
  );

  await t.test("a click on a late cycle says why it began late", async () => {
    await choose("step", "Lateness");
    const plot = page.locator("#lateness[data-worst]");
    const [x, y] = (await plot.getAttribute("data-worst")).split(",").map(Number);
    await shows(page, ".verdict", `${ask("periods", "--function", "step").misses} of 60 cycles`);
    await plot.click({ position: { x: x - 1, y } });
    const { late_ns } = ask("why", "--function", "step", "--late");
    await shows(page, "#why h2", `Why step began ${duration(late_ns)} late`);
    await shows(page, "#why .causes li", "dawdle");
    await page.setViewportSize({ width: 1024, height: 700 });
    assert.ok(await isWhole(page.locator(".verdict span")));
    await page.setViewportSize({ width: 1440, height: 860 });
    await press(page, "Why so long?");
    await shows(page, "#why h2", "Why step took");

    await page.getByLabel("Deadline").last().fill("180ms");
    await page.keyboard.press("Enter");
    const { misses } = ask("periods", "--function", "step", "--deadline", "180ms");
    await shows(page, ".verdict", new RegExp(` ${misses} of 60 cycles`));
  });

  await t.test("a lock leads to its longest wait", needsBpf, async () => {
    await choose();
    await tab(page, "Locks");
    await shows(page, "#table td", "released by rebuild_map (mapper)");
    const [lock] = ask("report", "--locks").locks;
    const [row] = await rowsOf(page, "#table");
    assert.match(row.Lock, /map_lock in process/);
    assert.equal(row.Total, duration(lock.total_ns));
    await page.locator("#table tr[data-row='0']").click();
    await shows(page, "#why h2", "Why pictured waited");
    await shows(page, "#why .causes li", "rebuild_map");
  });

  await t.test("the source has the line of each wait", needsBpf, async () => {
    await choose("step", "Source");
    const line = page.locator(".listing tr", { hasText: "/* the wait */" });
    await line.locator(".waited").click();
    await shows(page, "#why .causes li", "rebuild_map");
    await shows(page, ".under-listing td", "Woken by rebuild_map (mapper)");
    await choose("fetch", "Source");
    await shows(page, ".listing td", "<img src=x onerror=alert(1)>");
  });

  await t.test("page faults are on the timeline and in the tables", needsBpf, async () => {
    await choose();
    const { page_faults } = report.functions.find(({ name }) => name === "touch");
    const rows = await rowsOf(page, "#table");
    assert.equal(rows.find((row) => row.Function === "touch").Faults, count(page_faults));
    await shows(page, "#legend", "Page faults");
    await tab(page, "Waits");
    await page.locator("#table tr", { hasText: /touch.*Page faults/ }).click();
    const { width, height, x, y } = await page.locator("#timeline").boundingBox();
    let down = 0;
    await eventually(async () => {
      await page.mouse.move(x + (width + 190) / 2, y + ((down += 3) % height));
      assert.match(await page.locator("#tooltip").innerText(), /^Page faults.*In touch/s);
    });
  });

  await t.test("marks and dropped functions have tables", async () => {
    await choose();
    await tab(page, "Events");
    await shows(page, "#table td", "<i>served</i>");
    await cell(page, "#table", "<i>served</i>").click();
    await shows(page, "#table-heading", "1,000 of 1,200");
    await press(page, "Later ones");
    await page.locator("#table .grid[aria-rowcount='201']").waitFor();

    await choose();
    await page.locator("#search").fill("tiny");
    const [listed] = await rowsOf(page, "#table");
    assert.deepEqual([listed.Function, listed.Total], ["tiny", "dropped"]);
    await cell(page, "#table", "tiny").click();
    const [row] = await rowsOf(page, "#table");
    assert.deepEqual(
      [row.Function, row["Calls seen"]],
      ["tiny", count(report.dropped[0].calls_seen)],
    );
  });

  await t.test("the one-file page says how many marks it leaves out", async (t) => {
    run(QPROF, "view", "pictured.data", "--html", "pictured.html");
    const file = await open(t, `${pathToFileURL(join(folder, "pictured.html"))}#table=marks`);
    await cell(file, "#table", "<i>served</i>").click();
    await shows(file, "#table-heading", "1,000 of 1,200");
  });

  await t.test("wrong questions get reasons", async () => {
    for (const [route, reason] of [
      ["tail?label=request", /'slower_than' is missing/],
      ["tail?label=request&slower_than=99000000000", /no call|none/],
      ["periods?label=touch", /too few calls/],
      ["why/late?label=step&at=1&caller_tid=1", /no cycle/],
      ["why/wait?at=1&caller_tid=99999999", /no thread 99999999/],
      ["source?label=nothing", /nothing/],
    ])
      assert.match((await (await fetch(`${url}api/${route}`)).json()).error, reason);
  });
});

test("a one-file page opens with its inversion, and a span is a row", async (t) => {
  const span = ["--span", "sleep=syscall_entry_futex,syscall_exit_futex"];
  run(QPROF, "view", ...guestTrace("inversion"), ...span, "--html", "page.html");
  const page = await open(t, pathToFileURL(join(folder, "page.html")).href);
  await cell(page, "#table", "sleep").waitFor();
  await page.locator(".finding", { hasText: "Priority inversion" }).first().click();
  await shows(page, "#why .flag", "Priority inversion");
});

test("the findings of one incident share a card, which its lock leads", async (t) => {
  run(QPROF, "cc", "cc", "-O2", "-g", "-pthread", resolve("examples/robot.c"), "-o", "robot");
  run(QPROF, "record", "-o", "robot.data", "--", "./robot");
  if (qprofJson("report", "robot.data").scheduler !== "bpf") return t.skip("it needs the source bpf");
  const page = await open(t, await serve(t, "robot.data"));
  const incident = page.locator(".incident", { hasText: "pose_lock" });
  await incident.waitFor();
  const [first, ...others] = await incident.locator(".finding").allTextContents();
  assert.match(first, /^Lock.*pose_lock/);
  assert.match(others.join("\n"), /^Taillog_pose took/m);
  await incident.locator(".finding", { hasText: /^Tail(control_step|update_pose)/ }).click();
  await shows(page, "#why .causes li", "compress_log");
});

test("a sampled program opens with its own waits and its hottest function", async (t) => {
  const code = `#include <stdio.h>
    #include <time.h>
    void crunch(void) { while (clock() < 100000) for (volatile int i = 0; i < 1000000; i++); }
    int main(void) { crunch(); return pclose(popen("sleep 0.1", "r")); }`;
  writeFileSync(join(folder, "plain.c"), code);
  run("cc", "-g", "plain.c", "-o", "plain");
  run(QPROF, "record", "--sample", "-o", "plain.data", "--", "./plain");
  const page = await open(t, await serve(t, "plain.data"));
  await page.locator(".finding", { hasText: /^Hotcrunch ran for ≈/ }).click();
  await shows(page, ".listing td", "volatile int i");
  if (qprofJson("report", "plain.data").scheduler !== "bpf") return;
  await press(page, "Findings");
  for (const text of await page.locator(".finding", { hasText: /^Wait/ }).allTextContents())
    assert.match(text, /\((plain|sh|sleep)\) spent/);
  await page.locator(".finding", { hasText: /^Wait.*\(plain\) spent/ }).first().click();
  await shows(page, "#why h2", "Why plain waited");
});
