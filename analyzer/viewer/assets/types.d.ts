// The server's answers: see docs/viewer.md.
type StateName = "running" | "ready" | "blocked" | "unknown";
type Times = Record<`${StateName | "wall"}_ns`, number>;

interface Sums {
  calls: number;
  incomplete: number;
  migrations: number;
  total: Times;
  self: Times;
}

interface Named {
  name: string;
  short_name: string;
  /** The name, with its origin if another function has the same. */
  label?: string;
}

interface FunctionRow extends Sums, Named {
  key: string;
  label: string;
  module: string | null;
  file: string | null;
  line: number | null;
  estimated: boolean;
  page_faults: number;
  samples: number;
  min_ns: number;
  p50_ns: number;
  p99_ns: number;
  max_ns: number;
}

interface ThreadRow extends Times {
  host: number;
  pid: number;
  tid: number;
  name: string;
  switches: number;
  page_faults: number;
  migrations: number;
}

interface Thread extends ThreadRow {
  begin_ns: number;
  listed: boolean;
  rows: number;
  has_marks: boolean;
  counters: number[];
  ending: { text: string; stack: string | null; at_ns: number; at_fault: boolean } | null;
}

interface Tables {
  functions: FunctionRow[];
  threads: (ThreadRow & { listed?: boolean })[];
  modules: { module: string; functions: number; calls: number; self: Times }[];
}

interface Summary extends Tables {
  title: string;
  heading: string;
  full_names: boolean;
  scheduler: string;
  begin_ns: number;
  end_ns: number;
  skipped_under_ns: number;
  hosts: (string | null)[];
  threads: Thread[];
  cpus: { host: number; number: number }[];
  names: string[];
  delays: string[];
  dropped: Dropped[];
  warnings: string[];
  notes: string[];
}

interface TreeNode extends Sums {
  function: number;
  depth: number;
}

interface Tree extends Tables {
  tree: TreeNode[];
  tree_left_out: number;
  arcs_left_out: number;
  arcs: (Sums & { function: number; caller: number | null })[];
}

/** Begin, duration, subject, count (0 unless it is a run), and values. */
type Item = number[];

interface Lane {
  thread?: number;
  cpu?: number;
  kind: string;
  row: number;
  items: Item[];
}

type Point = [
  begin: number,
  duration: number,
  thread: number,
  row: number,
  calls: number,
  wholeness: number,
];

interface Line {
  file: string | null;
  line: number | null;
  offset: string;
  source?: string | null;
  samples: number;
  total: Times;
  self: Times;
}

interface Change extends Sums, Named {
  status: string;
  noise: boolean;
  old: Side | null;
  new: Side | null;
}

interface Side extends Sums {
  estimated: boolean;
  mean_ns: number;
}

interface Place {
  pid: number;
  tid: number;
  thread: string;
  stack: string[];
  estimated: boolean;
}

interface Stretch {
  depth: number;
  begin_ns: number;
  end_ns: number;
  kind: string;
  other: Place | null;
}

interface Why {
  function: string;
  call: Times & { number: number; tags: Record<string, string>; end_ns: number } & Moment;
  late_ns?: number;
  calls: number;
  headline: { kind: string; ns: number; text: string };
  median: Times | null;
  priority_inversion: boolean;
  summary: string[];
  notes: string[];
  warnings: string[];
  causes: (Place & {
    kind: string;
    ns: number;
    text: string;
    through: Place[];
    preemption: { text: string } | null;
  })[];
  chain: (Place & Stretch)[];
  waits: (Place & {
    kind: string;
    state: StateName;
    ns: number;
    count: number;
    text: string;
    other: Place | null;
  })[];
}

interface Migration {
  time_ns: number;
  host: string | null;
  tid: number;
  thread: string;
  from_cpu: number;
  to_cpu: number;
  ready_ns: number;
  cause: string;
  /** Numbers of the answer's names. */
  stack: number[];
}

/** A time in a thread. */
interface Moment {
  host?: string | null;
  tid: number;
  begin_ns: number;
}

type ListedCall = Why["call"] & { thread: string; cause: { text: string } | null };

interface Tail extends Pick<Why, "headline" | "priority_inversion" | "notes"> {
  selected: number;
  explained: number;
  total: Times;
  typical: Times & { calls: number };
  common_tags: { name: string; value: string; slow_calls: number; other_calls: number }[];
  causes: (Why["causes"][number] & { calls: number; typical_ns: number })[];
  slowest: ListedCall[];
}

interface Cycle extends Moment {
  number: number;
  end_ns: number;
  late_ns: number;
  missed: boolean;
  skipped: number;
}

interface Periods {
  period_ns: number;
  deadline_ns: number;
  deadline_is_for_start: boolean;
  cycles: number;
  misses: number;
  summary: string;
  notes: string[];
  plotted: Cycle[];
}

interface Waited {
  total_ns: number;
  count: number;
  max_ns: number;
  max_begin_ns: number;
}

interface Wait extends Waited, Place {
  idle: boolean;
  kind: string;
  state: StateName;
  syscall: string | null;
  device: string | null;
  page_faults: number;
  major_faults: number;
  limit: { cgroup: string | null } | null;
  waker_thread: string | null;
  waker_stack: string[];
}

type LockPlace = Waited & Place;

interface LockSum extends Waited {
  host: string | null;
  text: string;
  waiters: LockPlace[];
  releasers: LockPlace[];
}

interface MarkSum {
  name: number;
  thread: number;
  count: number;
  first_ns: number;
  last_ns: number;
}

interface ListedEvent {
  time_ns: number;
  tags: Record<string, string>;
}

interface EventList {
  events: ListedEvent[];
  count: number;
  next_ns: number | null;
}

interface KeptEvents {
  host: string | null;
  tid: number;
  name: string;
  events: ListedEvent[];
}

interface Dropped extends Named {
  module: string | null;
  calls_seen: number;
  mean_ns: number;
}

type LineWaits = Waited & Pick<Line, "file" | "line" | "offset"> & { tid: number };

interface Source {
  file: string | null;
  first_line: number;
  text: string[];
  waits: LineWaits[];
}

type Finding = { label: string | null; incident: number | null } & (
  | { kind: "tail"; why: Why; is_one_call: boolean }
  | { kind: "misses"; why: Why; misses: number; cycles: number; period_ns: number }
  | { kind: "lock"; why: Why; lock: string; total_ns: number; count: number }
  | { kind: "wait"; why: Why; thread: string; place: string | null; total_ns: number; count: number }
  | { kind: "hot"; why: null; running_ns: number; all_running_ns: number }
);

interface LiveFigures {
  calls: number;
  total: Times;
  self: Times;
  migrations: number;
}

interface LiveRow extends LiveFigures, Named {
  tid: number;
  function: string | null;
  short_function: string | null;
  estimated?: boolean;
  max_ns: number;
  per_second: LiveFigures;
}

interface Capture {
  number: number;
  request: Record<string, string | boolean>;
  state: "starting" | "recording" | "suspended" | "stopping" | "finished" | "failed";
  subject: string;
  launched: boolean;
  exit_status: number | null;
  ending: string | null;
  crashed: boolean;
  runs_on: boolean;
  snapshots: string[];
  problem: string | null;
  output: string | null;
  path: string;
  saved: boolean;
  empty: boolean;
  save_problem: string | null;
  kept_in: string | null;
  earlier_kept_in: string[];
  left_running: { pid: number; subject: string }[];
  figures?: {
    sessions: { scheduler: string; lost_events: number; begin_ns: number; end_ns: number }[];
    functions: LiveRow[];
    threads: LiveRow[];
    warnings: string[];
  };
}

interface Status {
  phase: "empty" | "reading" | "refining" | "ready" | "gone";
  trace: number;
  generation: number;
  changed: boolean;
  full_names: boolean;
  problem: string | null;
  capture: Capture | null;
  old_trace: string | null;
  target: string | null;
}

// The page's own.
type Span = [begin: number, end: number];
type Child = Node | string | null | false | undefined;

interface Branch extends TreeNode {
  row: FunctionRow;
  parent?: Branch;
  children: Branch[];
  open?: boolean;
}

interface ChosenCall {
  thread: number;
  row: number;
  begin: number;
  duration: number;
  /** One of ABOUT. */
  about?: number;
}

interface Column<Row> {
  title: string;
  /** In pixels. Without one, it takes the rest. */
  width?: number;
  value: (row: Row) => number | string;
  show?: (row: Row) => Node | string;
}

/** A horizontal band of the timeline. */
interface Band {
  kind: "cpus" | "cpu" | "thread" | "others";
  number: number;
  top: number;
  height: number;
  /** Of a thread: where its calls begin, and how many rows of them are shown. */
  callsTop: number;
  rows: number;
}

/** All that is needed to draw the timeline, or to tell what is at a point of it. */
interface Scene {
  width: number;
  height: number;
  scroll: number;
  bands: Band[];
  threadBands: Map<number, Band>;
  cpuBands: Map<number, Band>;
  lanes: Lane[];
  x: (time: number) => number;
  time: (x: number) => number;
}
