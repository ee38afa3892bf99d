// The event browser: the tree of types, and all about the chosen one.

import { data } from './data.js';
import { button, h, note, nothing, tiles } from './dom.js';
import { eventDetails } from './event-details.js';
import { eventTable } from './event-table.js';
import { percentiles, totalsOf, widening } from './figures.js';
import { flameGraph } from './flame.js';
import { state, update } from './state.js';
import { typeCharts } from './type-charts.js';
import { typeDetails, typeHeading } from './type-details.js';
import { listedTypes, typeTree } from './type-tree.js';
import { grouped, timespan } from './units.js';

/** @typedef {import('./data.js').Type} Type */

/** @type {Record<string, (type: Type) => HTMLElement>} */
const PARTS = { Table: eventTable, Charts: typeCharts, Stacks: (type) => flameGraph([type]), Metadata: typeDetails };

/** @param {Type} type */
function typePage(type) {
  if (type.count === 0) return [typeHeading(type), note('The recording has no events of this type.'), typeDetails(type)];
  const { count, sum, max } = totalsOf(type);
  const times = max > 0 ? [sum, sum / count, ...percentiles(type, [50, 90, 99]), max] : [];
  const labels = ['Total time', 'Mean', 'Median', 'p90', 'p99', 'Longest'];
  return [
    typeHeading(type),
    tiles([['Count', grouped(count)], ...times.map((nanos, index) => /** @type {[string, string]} */ ([labels[index], timespan(nanos)]))]),
    note(widening([type], 'totals', 'durations')),
    h('div', { class: 'tabs' }, Object.keys(PARTS).map((part) => button(`part ${part}`, part, () => update({ part }), { 'aria-pressed': part === state.part }))),
    PARTS[state.part](type),
  ];
}

/** Every type, one after the other, so that it can be searched and printed. */
function catalogue() {
  const types = listedTypes().sort((a, b) => a.categories.join('\n').localeCompare(b.categories.join('\n')));
  const sections = new Map(types.map((type) => [type, h('section', { class: 'card', tabindex: -1 }, typeHeading(type), typeDetails(type))]));
  return h('div', { class: 'panes' }, typeTree((type) => sections.get(type)?.scrollIntoView()), h('div', { class: 'stack' }, [...sections.values()]));
}

export function browser() {
  if (data.catalogueOnly) return catalogue();
  return h('div', { class: 'panes' }, typeTree(),
    h('section', { class: 'card', 'aria-label': 'Chosen type' }, state.type ? typePage(state.type) : nothing('Choose a type.')),
    state.event && state.part === 'Table' && eventDetails(state.event));
}
