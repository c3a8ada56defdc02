// Starts the real `qprof view` and a real Chromium, or Firefox with QPROF_BROWSER=firefox.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import playwright from "playwright-core";

export const BUILD = resolve(process.env.QPROF_BUILD ?? "build");
export const QPROF = join(BUILD, "bin/qprof");
export const folder = mkdtempSync(join(tmpdir(), "qprof-browser-"));
const env = { ...process.env, XDG_CONFIG_HOME: join(folder, "config") };
execFileSync("tar", ["-C", folder, "-xf", "tests/fixtures/guest-traces.tar.xz"]);

export const guestTrace = (name) => [name, "--sysroot", "sysroot"];

export const run = (program, ...words) =>
  execFileSync(program, words, {
    cwd: folder,
    env,
    encoding: "utf8",
    stdio: "pipe",
    timeout: 120_000,
    maxBuffer: Infinity,
  });

export const qprofJson = (...words) => JSON.parse(run(QPROF, ...words, "--format", "json"));

/** What a compiler needs for libqprof. */
export const LIBRARY = [
  ...["-pthread", "-I", resolve("runtime/hooks")],
  ...[`-L${BUILD}/lib`, `-Wl,-rpath,${BUILD}/lib`, "-lqprof"],
];

export function build(name, ...flags) {
  const source = resolve(`tests/programs/${name}.c`);
  run("cc", "-g", "-O1", source, "-o", name, ...flags, ...LIBRARY);
  return join(folder, name);
}

const children = [];
let browser;

export function start(program, ...words) {
  const child = spawn(program, words, { cwd: folder, env, stdio: ["ignore", "pipe", "pipe"] });
  child.said = "";
  child.stderr.on("data", (text) => (child.said += text));
  child.ended = once(child, "exit");
  children.push(child);
  return child;
}

after(async () => {
  await browser?.close();
  for (const child of children) child.kill();
  await Promise.all(children.map((child) => child.ended));
  rmSync(folder, { recursive: true });
});

/** Returns its address. It must end cleanly with the test. */
export async function serve(t, ...words) {
  const server = start(QPROF, "view", "--no-browser", ...words);
  const { value: url } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  assert.ok(url, server.said);
  t.after(async () => {
    server.kill();
    assert.deepEqual(await server.ended, [0, null], server.said);
  });
  return url;
}

function launchBrowser() {
  const find = (name) => run("sh", "-c", `command -v ${name}`).trim();
  // A stock Firefox lacks Playwright's own protocol, so it is driven through WebDriver BiDi.
  return process.env.QPROF_BROWSER === "firefox"
    ? playwright._bidiFirefox.launch({ executablePath: find("firefox-esr") })
    : playwright.chromium.launch({ executablePath: find("chromium") });
}

/** A page on which any script error or breach of its security policy fails the test. */
export async function open(t, url, options = {}) {
  browser ??= await launchBrowser();
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 }, ...options });
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
  page.on(
    "console",
    (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()),
  );
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

export const cell = (page, place, name) =>
  page.locator(`${place} td`).getByText(name, { exact: true }).first();

/** The texts of a table's rows, by the titles of its columns. */
export const rowsOf = (page, place) =>
  page
    .locator(`${place} .grid`)
    .first()
    .evaluate((grid) => {
      const titles = [...grid.querySelectorAll("th")].map((th) =>
        th.textContent.replace(/ [▾▴]/, ""),
      );
      return [...grid.querySelectorAll("tr[data-row]")].map((row) =>
        Object.fromEntries([...row.cells].map((td, i) => [titles[i], td.textContent])),
      );
    });

/** Whether all of an element's text can be seen. */
export const isWhole = (locator) =>
  locator.evaluate((element) => {
    const range = document.createRange();
    range.selectNodeContents(element);
    const { right, top, bottom } = range.getBoundingClientRect();
    return document.elementFromPoint(right - 2, (top + bottom) / 2) === element;
  });

export async function clickSpike(page) {
  const plot = page.locator("#plot[data-slowest]");
  const [x, y] = (await plot.getAttribute("data-slowest")).split(",").map(Number);
  await plot.click({ position: { x, y } });
}

/** Retries until the check passes. */
export async function eventually(check) {
  for (const deadline = Date.now() + 60_000; ; await new Promise((wake) => setTimeout(wake, 50)))
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
}

export const inAddress = (page, key) =>
  new URLSearchParams(new URL(page.url()).hash.slice(1)).get(key);
