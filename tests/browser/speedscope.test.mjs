// speedscope reads the chrome and folded exports, and shows the report's figures.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { QPROF, folder, guestTrace, open, qprofJson, run } from "./support.mjs";

const SPEEDSCOPE = resolve("node_modules/speedscope/dist/release/index.html");
const skip = !existsSync(SPEEDSCOPE) && "needs speedscope: `npm ci`";

/** Imports the export, and returns the rows of its lists of profiles and of functions. */
async function importedRows(t, format, ...filters) {
  const file = join(folder, format === "chrome" ? "states.json" : "states.txt");
  run(QPROF, "export", ...guestTrace("states"), ...filters, "--format", format, "-o", file);
  const page = await open(t, pathToFileURL(SPEEDSCOPE).href, { viewport: { width: 800, height: 800 } });
  await page.locator("input[type=file]").setInputFiles(file);
  await page.getByText("Sandwich").click();
  await page.getByText(/^doze/).waitFor();
  return page.locator("tr").allTextContents();
}

const report = () => qprofJson("report", ...guestTrace("states"));
const doze = () => report().functions.find((row) => row.name === "doze").total.wall_ns;

test("speedscope imports folded stacks", { skip }, async (t) => {
  const rows = await importedRows(t, "folded");
  assert.ok(rows.find((row) => row.includes("doze")).startsWith(doze().toLocaleString("en-US")), rows.join("\n"));
});

test("speedscope imports the Chrome timeline", { skip }, async (t) => {
  const { tid } = report().threads.find((thread) => thread.name === "scenarios");
  const rows = await importedRows(t, "chrome", "--tid", String(tid));
  assert.ok(rows.find((row) => row.includes("doze")).startsWith(`${(doze() / 1e6).toFixed(2)}ms`), rows.join("\n"));
  // Slices that it took to overlap would never end, and make a CPU seem busy throughout.
  const busyMs = rows.filter((row) => row.includes(", CPU ")).map((row) => parseFloat(row.split(")").at(-1)));
  const runningNs = report().threads.reduce((sum, thread) => sum + thread.running_ns, 0);
  assert.ok(Math.abs(busyMs.reduce((a, b) => a + b) - runningNs / 1e6) < 10, `${busyMs} and ${runningNs}`);
});
