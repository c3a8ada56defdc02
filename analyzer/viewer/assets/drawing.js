// What the canvases share.
import { instant } from "./format.js";
import { state, watch } from "./state.js";

/** @type {StateName[]} */
export const STATES = ["running", "ready", "blocked", "unknown"];
/** The lanes of time that has a cause of its own, with their titles. @type {Record<string, string>} */
export const DELAYS = {
  page_faults: "Page faults",
  throttled: "Throttled",
  kernel: "In the kernel",
};
export const FONT = "11.5px system-ui, sans-serif";
/** As --gutter in the style sheet. */
export const GUTTER = 190;

/** The shades of calls repeat after this many, which a canvas then has parsed already. */
const SHADES = 34;

/** By name, or by the number of a shade. @type {Map<string | number, string>} */
const colors = new Map();
watch(["theme", "summary"], () => colors.clear());

/** A colour of the style sheet. @param {string} name */
export function color(name) {
  if (!colors.has(name))
    colors.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
  return colors.get(name) ?? "";
}

/** A shade of the colour for running, or of no state if the trace has none. @param {number} n */
export function functionColor(n) {
  const shade = n % SHADES;
  if (!colors.has(shade)) {
    // These steps take neighbouring numbers far apart.
    const hue = (state.summary?.scheduler === "none" ? 315 : 140) + 45 * ((shade * 0.618) % 1);
    const lightness = (state.theme === "dark" ? 22 : 70) + 11 * ((shade * 0.29) % 1);
    colors.set(shade, `hsl(${hue} 48% ${lightness}%)`);
  }
  return colors.get(shade) ?? "";
}

/** Away from the states' hues. Threads that began together get different ones. */
const THREAD_HUES = [345, 195, 280, 18, 85, 315, 212];

/** @param {number} n */
export function threadColor(n) {
  const hue = THREAD_HUES[n % THREAD_HUES.length];
  return state.theme === "dark" ? `hsl(${hue} 36% 36%)` : `hsl(${hue} 58% 80%)`;
}

/** Clears a canvas, with one unit to a CSS pixel. @param {HTMLCanvasElement} canvas */
export function prepare(canvas, height = canvas.clientHeight, width = canvas.clientWidth) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = FONT;
  pen.textBaseline = "middle";
  return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} fill
 * @param {[x: number, y: number, width: number, height: number]} place
 */
export function box(pen, fill, ...place) {
  pen.fillStyle = fill;
  pen.fillRect(...place);
}

/**
 * Writes as much of a text as fits, in the pen's colour.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text @param {number} x @param {number} y @param {number} room
 */
export function label(pen, text, x, y, room) {
  if (room < 18) return;
  const width = pen.measureText(text).width;
  const fitting = Math.floor((text.length * (room - 12)) / width);
  if (width <= room) pen.fillText(text, x, y);
  else if (fitting > 1) pen.fillText(`${text.slice(0, fitting)}…`, x, y, room);
}

/** Round times to mark an axis with. @param {Span} span @param {number} width */
export function timeTicks([begin, end], width) {
  const least = Math.max(1, ((end - begin) * 110) / Math.max(width, 1));
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.ceil(begin / step);
  return Array.from({ length: Math.floor(end / step) - first + 1 }, (_, i) => {
    const time = (first + i) * step;
    return { time, text: instant(time, step, end) };
  });
}

/**
 * Runs an action before the next frame, once however often it is asked.
 * @param {() => void} action
 */
export function oncePerFrame(action) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      action();
    });
  };
}

/**
 * The part of a lane that touches a span, and one item before it.
 * @param {Lane} lane
 * @param {Span} span
 */
export function within({ items }, [begin, end]) {
  /** @param {(item: Item) => boolean} isPast */
  const search = (isPast) => {
    let [low, high] = [0, items.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isPast(items[middle])) high = middle;
      else low = middle + 1;
    }
    return low;
  };
  const first = search((item) => item[0] + item[1] >= begin);
  return items.slice(
    Math.max(first - 1, 0),
    search((item) => item[0] > end),
  );
}

/**
 * How much of each pixel each state of one thread covers.
 * @param {Lane[]} lanes @param {Span} span @param {number} width
 */
export function stateCover(lanes, span, width) {
  const cover = STATES.map(() => new Float32Array(Math.max(width, 0)));
  const scale = width / (span[1] - span[0]);
  for (const lane of lanes) {
    const pixels = cover[STATES.indexOf(/** @type {StateName} */ (lane.kind))];
    for (const [begin, length, , count, covered] of pixels ? within(lane, span) : []) {
      const density = count ? (covered ?? 0) / Math.max(length, 1) : 1;
      const left = Math.max(0, (begin - span[0]) * scale);
      const right = Math.min(width, (begin + length - span[0]) * scale);
      for (let x = Math.floor(left); x < right; x++)
        pixels[x] += density * (Math.min(right, x + 1) - Math.max(left, x));
    }
  }
  // The runs of different states do not end at the same times, which would fray the strip.
  for (let x = 0; x < width; x++) {
    const sum = cover[0][x] + cover[1][x] + cover[2][x] + cover[3][x];
    if (sum > 0.1) for (const pixels of cover) pixels[x] /= sum;
  }
  return cover;
}

/**
 * Stacks the states in each pixel, from the bottom.
 * @param {CanvasRenderingContext2D} pen @param {Float32Array[]} cover
 * @param {number} left @param {number} bottom @param {number} unit the height of a cover of 1
 */
export function paintCover(pen, cover, left, bottom, unit) {
  const width = cover[0].length;
  for (let from = 0, to = 1; to <= width; to++) {
    if (to < width && cover.every((pixels) => Math.abs(pixels[to] - pixels[from]) < 0.01)) continue;
    let y = bottom;
    cover.forEach((pixels, number) => {
      const height = pixels[from] * unit;
      y -= height;
      if (height) box(pen, color(STATES[number]), left + from, y, to - from, height);
    });
    from = to;
  }
}
