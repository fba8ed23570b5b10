// What src/html writes into the page. Wall times come as text, since a number would round them.

/** A measurement, or null where there is none. */
export type Measured = number | null;

/** The first interval, and the first after it. */
export type Period = [number, number];

export interface Report {
  heading: Heading;
  /** The filters that the page was made with, each with its value as it was typed. */
  flags: [string, string][];
  notes: string[];
  timeline: Timeline;
  /** Those with the most time come first. */
  classes: Class[];
  /** Each parent comes before its children. */
  paths: Path[];
  foldsPaths: boolean;
  keys: Key[];
  quantities: { name: string; unit: "ns" | "bytes" | "count" }[];
  cubes: Cube[];
  findings: Finding[];
  diagnosis: { allClear: string; canTell: boolean; remarks: string[] };
  why: Why[];
  states: State[];
  trees: Tree[];
  /** How many trees those were chosen from. */
  allTrees: number;
}

export interface Heading {
  title: string;
  /** The span that was read, and the time zone. */
  period: string;
  facts: { label: string; value: string; bad: boolean }[];
  logs: string[];
  /** Whether the figures lack something that happened. */
  incomplete: boolean;
  isThinned: boolean;
  ifEmpty: string;
}

export interface Timeline {
  intervalNs: number;
  /** How many intervals lie between midnight and the first. */
  phase: number;
  /** The time that rates are over, from the beginning of the first interval. */
  spanNs: [number, number];
  /** Each edge of an interval: as `--since` takes it, for people, and for an axis. */
  instants: string[];
  times: string[];
  ticks: string[];
}

export interface Class {
  name: string;
  application: string;
  /** False for one that the filters left out, and that only names a frame. */
  isSelected: boolean;
}

export interface Path {
  parent: number | null;
  class: number | null;
  /** Whether it is a root, or with `--transaction` stands in for one. */
  isTop: boolean;
  /** Whether its class is nowhere above it. */
  isOutermost: boolean;
  /** It is the sum of many paths, and has no frame. */
  isFolded: boolean;
}

export interface Key {
  name: string;
  isMain: boolean;
  /** What is doubtful in any figure that is split or selected by it. */
  caveats: string[];
  /** Says how many values found room, unless all did. */
  folded: string | null;
  /** The first stands for no value, and the second for those that found no room. Figures are of all roots. */
  values: [name: string, count: number, p99Ns: Measured, isUnnamed: boolean][];
}

/** Figures at one level of detail. */
export interface Cube {
  keys: number[];
  /** Without paths it has only the roots, added up. */
  hasPaths: boolean;
  hasHistograms: boolean;
  /** The interval at which each of its stretches of time begins, and the number of intervals. */
  edges: number[];
  cells: string;
}

export interface Choice {
  class: number | null;
  labels: [key: number, value: number][];
  period: Period;
}

export interface Finding {
  sentence: string;
  advice: string;
  command: string;
  cost: string;
  when: string;
  victims: string;
  choice: Choice;
  rival: string;
  rivalChoice: Choice | null;
}

export interface Why {
  class: number;
  verdict: string[];
  causes: { cause: string; detail: string; share: number; standsOut: boolean }[];
  patterns: string[];
  caveats: string[];
}

/** What the watcher saw in a path's own time. */
export interface State {
  path: number;
  /** The kind with its holder, and then functions. */
  frames: string[];
  times: [interval: number, values: number[], ns: number][];
}

export type Tree = [
  /** It begins with the latency. */
  heading: string,
  interval: number,
  /** Each combination of the keys' values in it, the top's first. */
  values: number[][],
  lines: Line[],
  leftOut: number,
  machine: string | null,
];

export type Line = [
  /** A class, or a name. */
  what: number | string,
  /** A status other than good, `state`, or `×N` for the sum of so many. */
  mark: string,
  remarks: string,
  depth: number,
  /** These two count from the start of the first line. */
  startNs: number,
  endNs: number,
  durationNs: Measured,
  selfNs: Measured,
  waitNs: Measured,
];
