import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import {
  build,
  cell,
  eventually,
  folder,
  open,
  qprofJson,
  rowsOf,
  serve,
  start,
} from "./support.mjs";

const program = build("viewed", "-finstrument-functions");
const press = (page, name) => page.getByRole("button", { name }).click();
const waitForState = (page, name) =>
  page.locator("#capture-status strong", { hasText: name }).waitFor();
const fill = (page, name, text) => page.locator(`[name=${name}]`).fill(text);

async function liveCalls(page) {
  const row = (await rowsOf(page, "#live-table")).find(({ Function }) => Function === "work");
  return Number(row.Calls.replaceAll(",", "")) || 0;
}

async function launch(t, words) {
  const page = await open(t, `${await serve(t)}#tab=capture`);
  await page.getByRole("tab", { name: "Launch a program" }).click();
  await fill(page, "program", words);
  return page;
}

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
  await eventually(async () => assert.ok(await liveCalls(page)));
  await press(page, "Kill");
  await page
    .locator("#capture-status", { hasText: /Finished.*exit status 137.*saved in killed/ })
    .waitFor();
  const names = qprofJson("report", "killed").functions.map(({ name }) => name);
  assert.ok(names.includes("work") && !names.includes("rest"));
});

test("stop; a file in the way is left alone, and the capture is saved elsewhere", async (t) => {
  writeFileSync(join(folder, "precious"), "mine");
  const page = await launch(t, program);
  await fill(page, "path", "precious");
  await press(page, "● Capture");
  await eventually(async () => assert.ok(await liveCalls(page)));
  await press(page, "Stop");
  await page.locator("#capture-status .bad", { hasText: "precious" }).waitFor();
  assert.equal(readFileSync(join(folder, "precious"), "utf8"), "mine");
  await fill(page, "path", "elsewhere");
  await press(page, "Save under");
  await page.locator("#capture-status", { hasText: "saved in elsewhere" }).waitFor();
  assert.ok(qprofJson("report", "elsewhere").functions.length);
  await press(page, "Kill");
  await page.locator("#capture-status", { hasText: "exit status 137" }).waitFor();
});

test("a program that was not rebuilt is sampled, down to its source lines", async (t) => {
  const page = await launch(t, `${build("scenarios")} states`);
  await page.locator("[name=method]").selectOption("sample");
  await fill(page, "path", "sampled");
  await press(page, "● Capture");
  await press(page, "Open the timeline");
  await cell(page, "#table", "≈ burn").click();
  await page.getByRole("tab", { name: "Source lines" }).click();
  const lines = await rowsOf(page, "#detail");
  assert.match(lines[0].Line, /^scenarios\.c:\d+/);
  assert.ok(Number(lines[0].Samples) > 0);
});

test("what cannot be captured is said plainly", async (t) => {
  const page = await launch(t, "");
  await press(page, "● Capture");
  await page.locator("#capture-status .bad", { hasText: "Choose a process" }).waitFor();
  await fill(page, "program", "./no-such-program");
  await press(page, "● Capture");
  await waitForState(page, "Failed");
  assert.match(await page.locator("#capture-status .bad").innerText(), /no-such-program/);
});
