// One event: its fields, all else in its scope, and its stack.

import { columnsOf } from './columns.js';
import { ORIGIN, callsOf, data, isRuntime, labelOf, recorded } from './data.js';
import { button, choosable, colour, facts, h, note, walk } from './dom.js';
import { select, update } from './state.js';
import { counted, exact, timespan } from './units.js';

/** @typedef {import('./data.js').Row} Row */

const SCOPE_ROWS = 300;

/** @param {{ name: string, line?: number }[]} frames */
export const frameList = (frames) => h('ol', { class: 'frames' }, frames.map(({ name, line }) =>
  h('li', { class: isRuntime(name) ? 'runtime' : null }, name, !!line && h('span', { class: 'aside' }, `line ${line}`))));

/** The scope's events as bars on one axis. @param {Row} event */
function scopeOf(event) {
  const all = recorded.flatMap((type) => type.rows.filter((row) => row.scope === event.scope));
  all.sort((a, b) => a.start - b.start || b.duration - a.duration);
  const first = Math.max(0, Math.min(all.indexOf(event) - SCOPE_ROWS / 2, all.length - SCOPE_ROWS));
  const rows = all.slice(first, first + SCOPE_ROWS);
  const length = Math.max(1, ...rows.map((row) => row.start + row.duration - rows[0].start));
  const items = rows.map((row, index) => {
    const [left, width] = [row.start - rows[0].start, row.duration].map((nanos) => `${(100 * nanos) / length}%`);
    return h('li', choosable(`in scope ${first + index}`, row === event, row === event, () => update({ event: row })),
      h('span', { class: 'name' }, labelOf(row.type)),
      h('span', { class: 'track' }, h('span', { style: { left, width, background: colour(row.type.hue) } })),
      h('span', { class: 'count' }, row.duration ? timespan(row.duration) : ''));
  });
  const isSampled = recorded.some((type) => type.cells && type.rows.some((row) => row.scope));
  return [
    h('h3', {}, `In its scope: ${counted(all.length, 'event')}`),
    h('ol', { class: 'scope', onkeydown: walk }, items),
    note(rows.length < all.length && `These are the nearest ${SCOPE_ROWS}.`),
    note(isSampled && 'This page holds a sample of the events, so the scope may have had more.'),
  ];
}

/** @param {Row} event */
export function eventDetails(event) {
  const { type, start, duration, stack } = event;
  const margin = Math.max(duration / 4, duration ? 0 : 5e5);
  return h('aside', { class: 'card details', 'aria-label': 'Chosen event', 'data-scroll': `details ${start}` },
    h('header', {}, h('h2', {}, labelOf(type)),
      button('zoom to event', 'Zoom to it', () => select(start - margin, start + duration + margin)),
      button('close', '×', () => update({ event: undefined }), { 'aria-label': 'Close', title: 'Close  Esc' })),
    facts([['Time', exact(String(ORIGIN + BigInt(start)), 'timestamp')], ...columnsOf(type).slice(1).map((it) => /** @type {[string, string]} */ ([it.label, it.exact(event)]))]),
    event.scope !== 0 && scopeOf(event),
    h('h3', {}, 'Stack'),
    stack ? frameList(callsOf(stack).map(({ id, line }) => ({ name: data.stacks.functions[id], line }))) : note('None was recorded.'));
}
