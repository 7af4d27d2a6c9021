// One recording's stored data, in the form that the timelines' page works with.

/** @import { PackedCells, StoredPerson, StoredRecording } from "#pages/data.d.ts" */
/** @typedef {{ start: number, end: number }} Stretch in seconds */
/** @typedef {ReturnType<typeof unpack>} Recording */
/** @typedef {Recording["people"][number]} Person */
/** @typedef {Recording["bouts"][number]} Bout */
/** @typedef {ReturnType<typeof unpackCells>} Cells */

/**
 * Unpack a recording, and list everyone's predicted bouts in order of time as `bouts`.
 * @param {StoredRecording} stored
 */
export function unpack(stored) {
  const people = stored.people.map(unpackPerson);
  return {
    ...stored,
    people,
    disagreements: stored.disagreements.map(([start, end]) => ({ start, end })),
    bouts: people.flatMap((person) => person.predicted ?? []).sort((a, b) => a.start - b.start),
  };
}

/** @param {StoredPerson} person */
function unpackPerson({ who, cells, track, truth, predicted }) {
  return {
    who,
    cells: cells && unpackCells(cells),
    truth,
    predicted: predicted?.map((bout) => ({ ...bout, who, track })),
  };
}

/**
 * Decode Base64. A report is sent to other people, whose browsers may lack `fromBase64`.
 * @param {string} text
 */
function bytes(text) {
  const characters = atob(text);
  return new Uint8Array(characters.length).map((_, n) => characters.charCodeAt(n));
}

/**
 * Undo `_cell_data` in timeline_page.py.
 * @param {PackedCells} packed
 */
function unpackCells(packed) {
  const milliseconds = new Uint32Array(bytes(packed.limits).buffer);
  const levels = bytes(packed.probabilities);
  const count = milliseconds.length / 2;
  const classCount = levels.length / count;
  return {
    count,
    /** @type {(cell: number) => number} */
    start: (cell) => milliseconds[2 * cell] / 1000,
    /** @type {(cell: number) => number} */
    end: (cell) => milliseconds[2 * cell + 1] / 1000,
    /** @type {(cell: number, column: number) => number} */
    probability: (cell, column) => levels[cell * classCount + column] / 255,
  };
}
