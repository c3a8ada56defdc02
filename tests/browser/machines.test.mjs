// Capturing the whole system, and another machine. test_in_browsers.py sets both up.
import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import test from "node:test";
import {
  choose,
  fill,
  openLaunch,
  press,
  startViewer,
  status,
  waitForCalls,
} from "./capture-support.mjs";
import { build, cell, open, qprofJson, start } from "./support.mjs";

const target = process.env.QPROF_TEST_TARGET;
const alone = { skip: !process.env.QPROF_TEST_ALONE && "it needs a PID namespace of its own" };
const remote = { skip: !target && "it needs an sshd" };
const program = build("viewed", "-finstrument-functions");
const service = build("service", "-finstrument-functions");

test("the whole system, with a process that starts later", alone, async (t) => {
  const early = start(program);
  await once(early.stdout, "data");
  const { url, home } = await startViewer(t);
  const page = await open(t, url);
  await page.getByRole("tab", { name: "Whole system" }).click();
  await press(page, "● Capture");
  await waitForCalls(page, "work");
  const late = start(service, "60000");
  await waitForCalls(page, "tock");
  await press(page, "Stop");
  await status(page, /the whole system.*saved in/);
  await press(page, "Open the timeline");
  await cell(page, "#table", "tock").waitFor();
  const { functions } = qprofJson("report", join(home, "qprof.data"));
  for (const wanted of ["rest", "tock"])
    assert.ok(functions.find(({ name }) => name === wanted).total.blocked_ns > 0);
  assert.ok(early.kill() && late.kill(), "both ran on");
});

test("over ssh: attach, a crash, and the flight recorder", remote, async (t) => {
  const child = start(program);
  await once(child.stdout, "data");
  const { url, home } = await startViewer(t, "--target", target);
  const page = await openLaunch(t, url, `sh -c 'echo crash >order; exec ${service} <order'`);
  await page.getByRole("tab", { name: "Attach to a process" }).click();
  await cell(page, "#processes", String(child.pid)).click();
  await press(page, "● Capture");
  await waitForCalls(page);
  await press(page, "Detach");
  await status(page, new RegExp(`on ${target}.*saved in`));
  assert.ok(qprofJson("report", join(home, "qprof.data")).functions.some((row) => row.calls));

  await page.getByRole("tab", { name: "Launch a program" }).click();
  await fill(page, "cwd", home);
  await choose(page, "recorder", "flight");
  await press(page, "● Capture");
  await status(page, /Crashed.*1 snapshot.*SIGSEGV.*main > obey > collapse/);
});
