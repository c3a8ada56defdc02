// Nothing that the user has captured or saved is lost.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import {
  captureOf,
  fill,
  openLaunch,
  press,
  startViewer,
  status,
  waitForCalls,
  waitForState,
} from "./capture-support.mjs";
import { QPROF, build, eventually, folder, qprofJson, run } from "./support.mjs";

const program = build("viewed", "-finstrument-functions");
const callsIn = (trace) =>
  qprofJson("report", trace).functions.find(({ name }) => name === "work").calls;
const temporaryIn = (home) => readdirSync(home).filter((name) => name.startsWith("qprof-"));

test("a place that will not do is refused at once, and what cannot be saved is kept", async (t) => {
  const { url, home, server, interrupt } = await startViewer(t);
  mkdirSync(join(home, "mine"));
  writeFileSync(join(home, "mine/file"), "mine");
  const page = await openLaunch(t, url, `${program} 5`);
  for (const [path, said] of [
    ["mine", "is not a qprof recording. Move it away, or choose another folder with “Save the"],
    ["mine/file/below", "Cannot write to"],
  ]) {
    await fill(page, "path", path);
    await press(page, "● Capture");
    await status(page, said);
  }
  assert.equal(await captureOf(url), null);

  // These get in the way only once they run.
  const blocked = async (path, rounds) => {
    await fill(page, "program", `sh -c 'echo mine >${path}; exec ${program} ${rounds}'`);
    await fill(page, "path", path);
    await press(page, "● Capture");
    await status(page, new RegExp(`${path}' exists.*Not saved: the trace is kept in`));
    assert.equal(readFileSync(join(home, path), "utf8"), "mine\n");
    return (await captureOf(url)).kept_in;
  };
  await blocked("first", 3);
  await fill(page, "path", "~/elsewhere");
  await press(page, "Save under");
  await status(page, `saved in ${home}/elsewhere`);
  assert.equal(callsIn(join(home, "elsewhere")), 3);
  assert.ok(!existsSync(join(home, "~")));

  const kept = await blocked("second", 4);
  await fill(page, "program", "./no-such-program");
  await fill(page, "path", "third");
  await press(page, "● Capture");
  await status(page, new RegExp(`Failed.*An earlier, unsaved trace is kept in ${kept}`));
  assert.equal(await interrupt(), 1);
  await eventually(() => assert.ok(server.said.includes(`is kept in ${kept}`)));
  assert.equal(callsIn(kept), 4);
  assert.deepEqual(temporaryIn(home).map((name) => join(home, name)), [kept]);
});

test("a program that cannot load displaces nothing; a dead recorder's trace is saved", async (t) => {
  const { url, home } = await startViewer(t);
  const trace = join(home, "qprof.data");
  for (const rounds of ["1", "2"]) run(QPROF, "record", "-o", trace, "--", program, rounds);
  run("cc", "-shared", "-x", "c", "/dev/null", "-o", "libgone.so");
  const broken = build("service", "-L.", "-Wl,--no-as-needed", "-lgone");
  const page = await openLaunch(t, url, broken);
  await press(page, "● Capture");
  await waitForState(page, "Failed");
  await status(page, /nothing to save.*could not start/);
  await page.locator("#capture-output", { hasText: "libgone.so" }).waitFor();
  assert.equal(await page.locator("#capture-status button").count(), 0);
  assert.deepEqual([callsIn(`${trace}.old`), callsIn(trace)], [1, 2]);

  await fill(page, "program", program);
  await press(page, "● Capture");
  await waitForCalls(page);
  const { pid } = await captureOf(url);
  const recorder = Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/PPid:\s(\d+)/)[1]);
  process.kill(recorder, "SIGKILL");
  t.after(() => process.kill(pid));
  await status(page, /saved in qprof.data.*recorder died/);
  assert.ok(callsIn(trace) > 0);
  await press(page, "Open the timeline");
});

test("saved programs survive other tabs, and the same command in another folder", async (t) => {
  const [here, there] = [await startViewer(t), await startViewer(t)];
  const pages = [await openLaunch(t, here.url, "./a"), await openLaunch(t, there.url, "./a")];
  const save = async (page, count) => {
    await page.locator("#save-program").click();
    await page.locator("#programs option").nth(count).waitFor({ state: "attached" });
  };
  const saved = () =>
    JSON.parse(readFileSync(join(folder, "config/qprof/programs.json"))).programs.map(
      ({ program, cwd }) => join(cwd, program),
    );
  await save(pages[0], 1);
  await save(pages[1], 2);
  await fill(pages[0], "cwd", "~/sub");
  await save(pages[0], 3);
  assert.deepEqual(saved(), [`${here.home}/a`, `${there.home}/a`, `${here.home}/sub/a`]);

  await pages[1].locator("#programs").selectOption({ index: 1 });
  assert.equal(await pages[1].locator("[name=cwd]").inputValue(), here.home);
  await pages[1].locator("#remove-program").click();
  await eventually(() => assert.deepEqual(saved(), [`${there.home}/a`, `${here.home}/sub/a`]));
});
