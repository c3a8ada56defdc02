// Takes a picture of every view, light and dark, to look at after a change:
//     node tests/browser/screenshots.mjs FOLDER
// docs/images/viewer.png is its readme-light.png.
import { join } from "node:path";
import test from "node:test";
import { build, cell, clickSpike, guestTrace, open, serve } from "./support.mjs";

const tab = (page, name) => page.getByRole("tab", { name, exact: true }).click();

async function explain(page, name) {
  await cell(page, "#table", name).click();
  await clickSpike(page);
  await page.locator("#why .causes").waitFor();
}

const views = {
  async spike(page, shoot) {
    await cell(page, "#table", "frame").waitFor();
    await page.mouse.move(900, 250);
    await shoot("opened");
    await explain(page, "frame");
    await shoot("spike");
    await tab(page, "Compare");
    await page.locator("#old-trace").fill("snapshot");
    await page.keyboard.press("Enter");
    await page.locator("#compare-body .grid").waitFor();
    await shoot("compare");
    await tab(page, "Capture");
    await tab(page, "Launch a program");
    await page.locator("[name=program]").fill(build("viewed", "-finstrument-functions") + " 2000");
    await page.getByRole("button", { name: "● Capture" }).click();
    await cell(page, "#live-table", "work").waitFor();
    await shoot("capture");
    await page.getByRole("button", { name: "Kill" }).click();
    await page.getByRole("button", { name: "Open the timeline" }).click();
    await explain(page, "rest");
    for (let step = 0; step < 4; step++) await page.locator("#zoom-out").click();
    await shoot("captured");
  },
  async inversion(page, shoot) {
    await explain(page, "read_sensor");
    await shoot("inversion");
    await page.setViewportSize({ width: 1440, height: 640 });
    await shoot("readme");
    await page.setViewportSize({ width: 1440, height: 860 });
    await tab(page, "Flame graph");
    await page.locator("#flame").waitFor();
    await shoot("flame");
  },
  async hop(page, shoot) {
    await tab(page, "Call tree");
    await cell(page, "#table", "hop_to").click();
    await tab(page, "Callers");
    await shoot("tree");
    await tab(page, "Migrations");
    await page.locator(".matrix").waitFor();
    await shoot("migrations");
  },
  async lossy(page, shoot) {
    await tab(page, "Threads");
    await shoot("lossy");
  },
};

for (const [trace, visit] of Object.entries(views))
  test(trace, async (t) => {
    const page = await open(t, await serve(t, ...guestTrace(trace)));
    await visit(page, async (name) => {
      for (const colorScheme of ["dark", "light"]) {
        await page.emulateMedia({ colorScheme });
        await page.waitForTimeout(400);
        await page.screenshot({ path: join(process.argv[2], `${name}-${colorScheme}.png`) });
      }
    });
  });
