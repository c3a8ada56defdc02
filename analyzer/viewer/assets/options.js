// qprof's messages name the options of its commands. This puts them in the page's terms.

/** An option, or else a quoted text, which is the user's own or a whole command. */
const OPTION =
  /(?<!\w)'[^']*'(?!\w)|`[^`]*`|(?<=^|[\s(])(?<!qprof \w+ )(?:--[a-z][a-z-]*|-o)(?=$|[\s,.;:)=])/g;

/** The Capture view's fields by their options. A pair is a field and one of its choices. */
const FIELDS = new Map([
  ["-o", ["path"]],
  ["--env", ["environment"]],
  ["--probe", ["probes"]],
  ["--sample", ["method", "sample"]],
  ["--flight-recorder", ["recorder", "flight"]],
]);

const OF_RECORD = new Set(
  `--include --exclude --max-depth --min-duration --overhead --keep --scheduler --buffer-size
   --sample --sample-stack --probe --probe-unsafe --backtrace --per-event --suspended`.split(/\s+/),
);
const OF_VIEW = new Set(["--sysroot", "--symbols", "--pid"]);

/** @type {[RegExp, string][]} */
const PHRASES = [
  [/with --begin and --end/g, "by dragging on the timeline"],
  [/--pid, --tid, --begin and --end/g, "the chosen threads and range"],
  [/check --at, --tid and --host|choose a call with --at/g, "choose a call on the timeline"],
  [/Choose one with --tid/g, "Choose one in the Threads table"],
  [/(?<!qprof \w+ )--format json/g, "qprof report --format json"],
  [/Add --children/g, "Use qprof attach --children"],
];

/** Names the command of each option, since the page has none of them. @param {string} text */
export function withCommands(text) {
  for (const [phrase, other] of PHRASES) text = text.replace(phrase, other);
  return text.replace(OPTION, (option) => {
    const command = OF_RECORD.has(option) ? "record" : OF_VIEW.has(option) && "view";
    return command ? `qprof ${command} ${option}` : option;
  });
}

/**
 * Names the form's fields in place of their options.
 * @param {string} text
 * @param {HTMLFormElement} form
 */
export const withFields = (text, form) =>
  text.replace(OPTION, (option) => {
    const [name, choice] = FIELDS.get(option) ?? [option.slice(2).replaceAll("-", "_")];
    const field = option.startsWith("-") ? form.elements.namedItem(name) : null;
    if (!(field instanceof HTMLElement)) return option;
    const title = choice
      ? field.querySelector(`[value=${choice}]`)
      : field.closest("label")?.firstChild;
    return `“${title?.textContent?.replace(/\(.*/, "").trim()}”`;
  });
