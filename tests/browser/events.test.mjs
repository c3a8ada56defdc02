// A program's own events, and ROS 2's callbacks.
import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { instant } from "../../analyzer/viewer/assets/format.js";
import {
  QPROF,
  cell,
  eventually,
  folder,
  isWhole,
  open,
  qprofJson,
  rowsOf,
  run,
  serve,
} from "./support.mjs";

test("a recording of ROS 2's events", async (t) => {
  const source = resolve("tests/programs/ros2_nodes.c");
  const headers = ["-I", resolve("."), "-I", resolve("tests/programs")];
  run("cc", "-pthread", ...headers, source, "-o", "nodes", "-llttng-ust", "-ldl");
  run(QPROF, "record", "--event", "*", "--", "./nodes");
  const url = await serve(t);
  const page = await open(t, url, { viewport: { width: 1024, height: 700 } });
  const summary = await (await fetch(`${url}api/summary`)).json();
  const reported = qprofJson("report", "--trace").marks;
  const published = reported.filter(({ name }) => name === "ros2:rclcpp_publish");
  const expectRows = (expected) =>
    eventually(async () => {
      const rows = await rowsOf(page, "#table");
      assert.deepEqual(
        rows.map((row) => row.message),
        expected.map(({ tags }) => tags.message),
      );
      return rows;
    });

  await t.test("a callback keeps its node and topic where room is lacking", async () => {
    const bracket = cell(page, "#table", "[/robot/lidar timer 5ms]");
    await bracket.click();
    assert.ok(await isWhole(bracket));
    await page.keyboard.press("Escape");
  });

  await t.test("the events of one name are listed with the report's fields", async () => {
    await page.getByRole("tab", { name: "Events" }).click();
    await cell(page, "#table", "ros2:rclcpp_publish").click();
    assert.match(published[0].tags.message, /^0x/);
    await expectRows(published);
    await page.getByRole("button", { name: "All events" }).click();
    await cell(page, "#table", "saving the map at scan 12").waitFor();
  });

  await t.test("a click on a diamond lists the events from that one on", async () => {
    const name = summary.names.indexOf("ros2:rclcpp_publish");
    const { marks } = await (await fetch(`${url}api/marks`)).json();
    const { thread } = marks.find((mark) => mark.name === name);
    const { events } = await (await fetch(`${url}api/events?thread=${thread}&name=${name}`)).json();
    const { time_ns } = events[15];
    await page.evaluate(`location.hash = "view=${time_ns - 500}_${time_ns + 500}&cpus=false"`);
    const { x, y, width } = await page.locator("#timeline").boundingBox();
    let down = 0;
    await eventually(async () => {
      await page.mouse.move(x + (width + 190) / 2, y + (down = (down + 12) % 300));
      assert.match(await page.locator("#tooltip").innerText(), /^ros2:rclcpp_publish/);
    });
    await page.mouse.click(x + (width + 190) / 2, y + down);
    const [first] = await expectRows(published.slice(15));
    assert.equal(first.At, instant(time_ns));
    await page.getByRole("button", { name: "From the first" }).click();
    await expectRows(published);
  });

  await t.test("a wrong thread gets a reason, and a wrong name no events", async () => {
    const ask = async (query) => (await fetch(`${url}api/events?${query}`)).json();
    assert.match((await ask("thread=9999999&name=1")).error, /a thread that has marks/);
    const thread = summary.threads.findIndex((one) => one.has_marks);
    for (const name of [0, 9999999])
      assert.deepEqual((await ask(`thread=${thread}&name=${name}`)).events, []);
  });

  await t.test("the one-file page has the fields too", async () => {
    run(QPROF, "view", "--html", "page.html");
    await page.goto(pathToFileURL(join(folder, "page.html")).href);
    await page.getByRole("tab", { name: "Events" }).click();
    await cell(page, "#table", "ros2:rclcpp_publish").click();
    await expectRows(published);
  });
});
