// What Python stores in a report. Times are in seconds unless a comment says otherwise.

// From clip_page.py

export interface ClipPage {
  classes: string[];
  clips: Clip[];
  tests: Tests;
  folds: string[];
  doubts: number[]; // the tests whose label is likely wrong
  whyNoVideo: string;
}

export interface Clip {
  id: string;
  label: string;
  video?: string;
  problem?: string; // why it has no video
}

/** Columns, with a row for each time that a clip was tested. Clips, classes and folds are indices. */
export interface Tests {
  clip: number[];
  truth: number[];
  predicted: number[]; // the number of classes if there was no answer
  probability: number[];
  ownProbability: number[];
  fold: number[];
  problem: string[];
  nearest: number[][];
}

// From timeline_page.py. A label that is a number is an index into `labels` and `colours`.

export interface TimelinePage {
  labels: string[];
  colours: string[];
  recordings: ListedRecording[];
}

export interface ListedRecording {
  name: string;
  accuracy: number | null;
  script: string; // the file that holds its StoredRecording
  video: string;
  problem: string;
}

export interface StoredRecording {
  seconds: number;
  classes: number[]; // the label of each column of probabilities
  people: StoredPerson[];
  disagreements: [start: number, end: number][];
  totals: Total[];
  size?: [width: number, height: number] | null; // of the picture that boxes are measured in
}

export type Side = "truth" | "predicted";
export type Box = [x: number, y: number, width: number, height: number];

export interface StoredPerson extends Partial<Record<Side, StoredBout[]>> {
  who: string;
  cells: PackedCells | null;
  track: [time: number, ...Box][];
}

export interface StoredBout {
  start: number;
  end: number;
  label: number;
  lane: number;
  score: number;
  box?: Box;
}

/** Arrays in Base64: starts and ends in milliseconds, and probabilities in 255ths. */
export interface PackedCells {
  limits: string;
  probabilities: string;
}

export interface Total extends Partial<Record<Side, BoutFigures>> {
  who: string;
  label: string;
}

export interface BoutFigures {
  count: number;
  total: number;
  mean: number;
  first: number;
}
