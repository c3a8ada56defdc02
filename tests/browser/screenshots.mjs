// Takes a picture of every view, light and dark, to look at after a change:
//     node tests/browser/screenshots.mjs FOLDER
// docs/images/viewer.png is its readme-light.png. Take it on an idle machine, or else other
// programs come into the picture.
import { join, resolve } from "node:path";
import test from "node:test";
import { QPROF, build, cell, clickSpike, guestTrace, open, run, serve } from "./support.mjs";

const tab = (page, name) => page.getByRole("tab", { name, exact: true }).click();

async function explain(page, name) {
  await cell(page, "#table", name).click();
  await clickSpike(page);
  await page.locator("#why .causes").waitFor();
}

function recordRobot() {
  run(QPROF, "cc", "cc", "-O2", "-g", "-pthread", resolve("examples/robot.c"), "-o", "robot");
  run(QPROF, "record", "--", "./robot");
  return [];
}

const views = {
  async robot(page, shoot) {
    await page.setViewportSize({ width: 1440, height: 780 });
    await page.evaluate('location.hash = "cpus=false"');
    await explain(page, "control_step");
    await page.mouse.move(0, 0);
    await shoot("readme");
  },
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
    const words = trace === "robot" ? recordRobot() : guestTrace(trace);
    const page = await open(t, await serve(t, ...words));
    await visit(page, async (name) => {
      for (const colorScheme of ["dark", "light"]) {
        await page.emulateMedia({ colorScheme });
        await page.waitForTimeout(400);
        await page.screenshot({ path: join(process.argv[2], `${name}-${colorScheme}.png`) });
      }
    });
  });
