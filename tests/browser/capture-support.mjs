// What the tests of the Capture view share.
import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { QPROF, eventually, folder, open, rowsOf, start } from "./support.mjs";

export const press = (page, name) => page.getByRole("button", { name }).click();
export const fill = (page, name, text) => page.locator(`[name=${name}]`).fill(text);
export const choose = (page, name, value) => page.locator(`[name=${name}]`).selectOption(value);
export const waitForState = (page, name) =>
  page.locator("#capture-status strong", { hasText: name }).waitFor();

/** Waits until the status has the text, and returns all of it. */
export async function status(page, hasText) {
  await page.locator("#capture-status", { hasText }).waitFor();
  return page.locator("#capture-status").innerText();
}

export async function liveCalls(page, name = "work") {
  const row = (await rowsOf(page, "#live-table")).find(({ Function }) => Function === name);
  return Number(row.Calls.replaceAll(",", "")) || 0;
}

export const waitForCalls = (page, name) =>
  eventually(async () => assert.ok(await liveCalls(page, name)));

export async function openLaunch(t, url, words = "") {
  const page = await open(t, `${url}#tab=capture`);
  await page.getByRole("tab", { name: "Launch a program" }).click();
  await fill(page, "program", words);
  return page;
}

/**
 * A viewer in a new folder, which is also its home and holds its temporary files. It has a process
 * group of its own. The test may end it.
 */
export async function startViewer(t, ...words) {
  const home = mkdtempSync(join(folder, "v"));
  const settings = ["-C", home, `HOME=${home}`, `TMPDIR=${home}`];
  const server = start("setsid", "env", ...settings, QPROF, "view", "--no-browser", ...words);
  const { value: url } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  assert.ok(url, server.said);
  const interrupt = async () => {
    server.kill("SIGINT");
    return (await server.ended)[0];
  };
  t.after(interrupt);
  return { url, home, server, interrupt };
}

/** The capture, as a script sees it. */
export const captureOf = async (url) => (await (await fetch(`${url}api/capture`)).json()).capture;
