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

function isRunning(pid) {
  try {
    return !/^State:\sZ/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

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
  await fill(page, "path", join(await blocked("first", 3), "below"));
  await press(page, "Save under");
  await status(page, "goes once the capture is saved");
  await fill(page, "path", "~/elsewhere");
  await press(page, "Save under");
  await status(page, `saved in ${home}/elsewhere`);
  assert.equal(callsIn(join(home, "elsewhere")), 3);
  assert.equal((await captureOf(url)).request.path, "~/elsewhere");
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
  t.after(() => isRunning(pid) && process.kill(pid));
  await status(page, /saved in qprof.data.*recorder died/);
  assert.ok(callsIn(trace) > 0);
  await press(page, `End process ${pid}`);
  await eventually(() => assert.ok(!isRunning(pid)));
  await press(page, "Open the timeline");
});

test("two tabs share a capture, whose program stays in reach after the next one", async (t) => {
  const { url, home, server } = await startViewer(t);
  const pages = [await openLaunch(t, url, program), await openLaunch(t, url)];
  const pids = [];
  t.after(() => pids.filter(isRunning).forEach((pid) => process.kill(pid)));
  const capture = async (path) => {
    await fill(pages[0], "path", path);
    await press(pages[0], "● Capture");
    await waitForState(pages[1], "Recording");
    await waitForCalls(pages[1]);
    pids.push((await captureOf(url)).pid);
  };
  for (const path of ["-a b'c\"/é%41#<i>/", "second"]) {
    await capture(path);
    await press(pages[1], "Stop");
    await status(pages[0], `saved in ${path}`);
    assert.ok(callsIn(join(home, path)) > 0);
  }
  await pages[1].reload();
  await status(pages[1], `still runs, as process ${pids[0]}`);
  await press(pages[1], `End process ${pids[0]}`);
  await eventually(() => assert.deepEqual(pids.map(isRunning), [false, true]));

  // A terminal that closes sends its signal twice, and nothing takes the messages any more.
  await capture("third");
  server.stderr.destroy();
  const hangups = setInterval(() => server.kill("SIGHUP"), 5);
  const ending = await server.ended;
  clearInterval(hangups);
  assert.deepEqual(ending, [0, null]);
  assert.ok(callsIn(join(home, "third")) > 0);
  assert.deepEqual(temporaryIn(home), []);
  await eventually(() => assert.deepEqual(pids.filter(isRunning), []));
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
