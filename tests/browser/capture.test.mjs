import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { duration } from "../../analyzer/viewer/assets/format.js";
import {
  captureOf,
  choose,
  fill,
  liveCalls,
  openLaunch,
  press,
  startViewer,
  status,
  waitForCalls,
  waitForState,
} from "./capture-support.mjs";
import {
  LIBRARY,
  QPROF,
  build,
  cell,
  eventually,
  folder,
  guestTrace,
  open,
  qprofJson,
  rowsOf,
  run,
  serve,
  start,
} from "./support.mjs";

const program = build("viewed", "-finstrument-functions");
const service = build("service", "-finstrument-functions");
const launch = async (t, words) => openLaunch(t, await serve(t), words);
const valueOf = (page, name) => page.locator(`[name=${name}]`).inputValue();

test("attach, capture, suspend, resume and detach", async (t) => {
  const child = start(program);
  await once(child.stdout, "data");
  const page = await open(t, await serve(t));
  await cell(page, "#processes", String(child.pid)).click();
  await press(page, "● Capture");
  await waitForState(page, "Recording");
  await page.locator("#status", { hasText: "Recording" }).waitFor();
  const first = await eventually(() => liveCalls(page));
  await eventually(async () => assert.ok((await liveCalls(page)) > first));

  await press(page, "Suspend");
  await waitForState(page, "Suspended");
  const paused = await eventually(async () => {
    const calls = await liveCalls(page);
    await page.waitForTimeout(1200);
    assert.equal(await liveCalls(page), calls);
    return calls;
  });
  await press(page, "Resume");
  await eventually(async () => assert.ok((await liveCalls(page)) > paused));

  await press(page, "Detach");
  await waitForState(page, "Finished");
  assert.equal(child.exitCode ?? child.signalCode, null);
  assert.equal(qprofJson("ps").processes.find(({ pid }) => pid === child.pid).state, "idle");
  await press(page, "Open the timeline");
  const { calls } = qprofJson("report").functions.find(({ name }) => name === "work");
  assert.ok(calls > paused);
  const shown = (await rowsOf(page, "#table")).find(({ Function }) => Function === "work");
  assert.equal(shown.Calls, calls.toLocaleString("en-US"));
  child.kill();
  rmSync(join(folder, "qprof.data"), { recursive: true });
});

test("launch a saved program with its environment and a filter, and kill it", async (t) => {
  const earlier = await launch(t, `${program} 20000`);
  await fill(earlier, "environment", "GREETING='good $HOME day'");
  await fill(earlier, "exclude", "rest");
  await earlier.locator("#save-program").click();
  await earlier.locator("#programs option").nth(1).waitFor({ state: "attached" });

  const page = await launch(t, "");
  await page.locator("#programs").selectOption(`${program} 20000`);
  await fill(page, "path", "killed");
  await press(page, "● Capture");
  await page.locator("#capture-output", { hasText: "good $HOME day" }).waitFor();
  await waitForCalls(page);
  await press(page, "Kill");
  await page
    .locator("#capture-status", { hasText: /Finished.*SIGKILL.*exit status 137.*saved in killed/ })
    .waitFor();
  const names = qprofJson("report", "killed").functions.map(({ name }) => name);
  assert.ok(names.includes("work") && !names.includes("rest"));
});

test("a reload keeps the filters, and after Stop the program can still be killed", async (t) => {
  const page = await launch(t, program);
  await fill(page, "exclude", "rest");
  await fill(page, "path", "reloaded");
  await press(page, "● Capture");
  await waitForCalls(page);
  await page.reload();
  await waitForState(page, "Recording");
  assert.deepEqual(
    [await valueOf(page, "exclude"), await valueOf(page, "program")],
    ["rest", program],
  );

  await fill(page, "include", "'open");
  await press(page, "Apply");
  await status(page, "“Only these functions or blocks” was not applied");
  await fill(page, "include", "work rest");
  await press(page, "Apply");
  await page.locator("#capture-status .bad", { hasText: "applied" }).waitFor({ state: "hidden" });
  await press(page, "Stop");
  await status(page, "saved in reloaded");
  assert.ok(!qprofJson("report", "reloaded").functions.some(({ name }) => name === "rest"));

  await page.reload();
  await status(page, "the program runs on");
  assert.equal(await valueOf(page, "include"), "work rest");
  await press(page, "Kill");
  await status(page, "exit status 137");
});

test("a crash shows its signal and stack, in the status and on the timeline", async (t) => {
  const page = await launch(t, `sh -c 'echo crash >order; exec ${service} <order'`);
  await fill(page, "path", "crashed");
  await press(page, "● Capture");
  const text = await status(page, /Crashed.*died of SIGSEGV.*main > obey > collapse/);
  assert.doesNotMatch(text, /Finished|exit status/);
  await press(page, "Open the timeline");
  const { width } = await page.locator("#timeline").boundingBox();
  let y = 0;
  await eventually(async () => {
    await page.locator("#timeline").hover({ position: { x: width - 200, y: (y = (y + 16) % 400) } });
    const tip = await page.locator("#tooltip").textContent();
    assert.match(tip, /died of SIGSEGV.*main > obey > collapse/);
  });
});

test("a program's `kill 0` spares the viewer, whose own end shows and ends the program", async (t) => {
  const { url, home, interrupt } = await startViewer(t);
  const page = await openLaunch(t, url, `sh -c '${program} 5; kill 0'`);
  await press(page, "● Capture");
  await status(page, /SIGTERM.*saved in/);

  await fill(page, "program", program);
  await press(page, "● Capture");
  await waitForState(page, "Recording");
  await waitForCalls(page);
  const { pid } = await captureOf(url);
  assert.equal(await interrupt(), 0);
  assert.doesNotMatch(await status(page, "not running any more"), /Recording/);
  assert.equal(await page.locator("#controls button:enabled").count(), 0);
  assert.equal(await page.locator("#status").innerText(), "qprof view has ended");
  assert.ok(qprofJson("report", join(home, "qprof.data")).functions.length);
  await eventually(() => assert.ok(!qprofJson("ps").processes.some((one) => one.pid === pid)));
});

test("the flight recorder saves on a trigger and on request", async (t) => {
  const page = await launch(t, `sh -c '(echo slow; exec sleep 60) | ${service}'`);
  await choose(page, "recorder", "flight");
  await fill(page, "slower_than", "reload=500ms");
  await fill(page, "max_snapshots", "2");
  await fill(page, "buffer_size", "4M");
  await fill(page, "path", "flight");
  await press(page, "● Capture");
  await page.locator("#live-table", { hasText: "Snapshot 1: a call was slow" }).waitFor();
  await press(page, "Snapshot");
  await status(page, /Finished.*2 snapshots.*saved in flight/);
  await press(page, "Kill");
  await press(page, "Open the timeline");
  assert.equal((await rowsOf(page, "#table")).find((row) => row.Function === "reload").Calls, "1");
  // Only a recording that holds nothing but qprof's own files makes room for another.
  for (let i = 0; i < 2; i++) run(QPROF, "record", "-o", "flight", "--", program, "1");
});

test("a program that was not rebuilt is sampled, down to its source lines", async (t) => {
  const page = await launch(t, `${build("scenarios")} states`);
  await choose(page, "method", "sample");
  await fill(page, "path", "sampled");
  await press(page, "● Capture");
  await cell(page, "#live-table", "≈ burn").waitFor();
  await status(page, "saved in sampled");
  await page.getByRole("tab", { name: "Compare" }).click();
  await page.locator("#show-noise").check();
  await page.locator("#old-trace").fill("sampled");
  await page.keyboard.press("Enter");
  await cell(page, "#compare-body", "≈ burn").waitFor();
  await page.getByRole("tab", { name: "Timeline" }).click();
  await cell(page, "#table", "≈ burn").click();
  await page.getByRole("tab", { name: "Source" }).click();
  await page
    .locator("#detail .listing td", { hasText: /burn\(/ })
    .first()
    .waitFor();
  await page.locator("#detail .listing").getByRole("button", { name: "Total" }).click();
  const [hottest] = await rowsOf(page, "#detail");
  assert.match(hottest.Total, /\d .?s$/);
  assert.match(hottest.Source, /\w/);
});

test("the live tables have short names, or whole ones with --full-names", async (t) => {
  const code = "void hold(int, long) { for (;;) tick(); }\nint main() { hold(1, 2); }";
  const tick = "#include <unistd.h>\nvoid tick() { usleep(2000); }\n";
  writeFileSync(join(folder, "held.cc"), tick + code);
  run("g++", "-finstrument-functions", "held.cc", "-o", "held", ...LIBRARY);
  for (const [words, hold, nowIn] of [
    [[], "hold", /^(hold|tick)$/],
    [["--full-names"], "hold(int, long)", /^(hold|tick)\(/],
  ]) {
    const page = await openLaunch(t, (await startViewer(t, ...words)).url, join(folder, "held"));
    await press(page, "● Capture");
    await cell(page, "#live-table", hold).waitFor();
    await page.getByRole("tab", { name: "Threads" }).click();
    await eventually(async () =>
      assert.match((await rowsOf(page, "#live-table"))[0]["Now in"], nowIn),
    );
    await press(page, "Kill");
    await waitForState(page, "Finished");
  }
});

test("what cannot be captured is said plainly", async (t) => {
  const page = await launch(t, "");
  await press(page, "● Capture");
  await page.locator("#capture-status .bad", { hasText: "Choose a process" }).waitFor();
  await fill(page, "program", "./no-such-program");
  await press(page, "● Capture");
  await waitForState(page, "Failed");
  assert.match(await page.locator("#capture-status .bad").innerText(), /no-such-program/);

  await fill(page, "program", program);
  await choose(page, "recorder", "flight");
  for (const [name, text, said] of [
    ["cwd", "/no --cwd folder", "'/no --cwd folder' is not a folder that you may enter. Correct “Working folder”"],
    ["overhead", "much", "“Overhead budget” takes"],
    ["late", "soon", "“Later than” takes"],
  ]) {
    await fill(page, name, text);
    await press(page, "● Capture");
    await status(page, said);
    await fill(page, name, "");
  }
});

test("the overhead budget drops tiny functions, but not those to keep", async (t) => {
  const source = join(process.cwd(), "tests/programs/service.c");
  run(QPROF, "cc", "cc", "-O2", "-pthread", source, "-o", "sited");
  const page = await launch(t, "sh -c 'echo busy | ./sited'");
  const dropped = async (path) => {
    await fill(page, "path", path);
    await press(page, "● Capture");
    await status(page, `saved in ${path}`);
    return qprofJson("report", path).dropped.map(({ name }) => name);
  };
  await fill(page, "overhead", "1");
  assert.ok((await dropped("budget")).includes("tick"));
  await fill(page, "keep", "tick");
  await fill(page, "min_duration", "100us");
  assert.ok(!(await dropped("kept")).includes("tick"));
});

test("Compare has the earlier trace's warnings, and the time per call", async (t) => {
  const url = await serve(t, ...guestTrace("spike"), "--compare", "lossy");
  const page = await open(t, `${url}#tab=compare`);
  await page.locator("#compare-warnings", { hasText: /earlier.*events were lost/ }).waitFor();
  const row = (await rowsOf(page, "#compare-body")).find((one) => one.Function === "frame");
  const { functions } = qprofJson("report", ...guestTrace("spike"));
  const { mean_ns } = functions.find(({ name }) => name === "frame");
  assert.equal(row["Now/call"], duration(mean_ns));
});
