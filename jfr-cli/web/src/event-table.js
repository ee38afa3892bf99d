// A type's events as a table to sort and filter.

import { button, choosable, h, note, nothing, searchBox, walk } from './dom.js';
import { rowsIn } from './figures.js';
import { columnsOf, parseFilter } from './filter.js';
import { PAGE, state, update } from './state.js';
import { counted, grouped } from './units.js';

/** @typedef {import('./data.js').Value} Value */

/** Numbers before text. @param {Value} a @param {Value} b */
function compareValues(a, b) {
  if (typeof a === 'number' && typeof b === 'number') return a - b;
  if (typeof a === 'number' || typeof b === 'number') return typeof a === 'number' ? -1 : 1;
  return String(a) < String(b) ? -1 : Number(String(a) > String(b));
}

/** @param {import('./data.js').Type} type */
export function eventTable(type) {
  const columns = columnsOf(type);
  const order = state.order ?? (columns[1]?.name === 'duration' ? { column: 1, falling: true } : { column: 0, falling: false });
  const { accepts, problem } = parseFilter(state.filter, columns);
  const { value } = columns[order.column];
  const rows = rowsIn(type).filter(accepts).sort((a, b) =>
    Number(value(a) === null) - Number(value(b) === null) || compareValues(value(a), value(b)) * (order.falling ? -1 : 1));
  const shown = rows.slice(0, state.shownRows);
  const stop = Math.max(0, shown.findIndex((row) => row === state.event));

  const head = columns.map(({ name, label, isNumber }, column) => {
    const isSorted = column === order.column;
    const sort = () => update({ order: { column, falling: isSorted ? !order.falling : isNumber && column > 0 } });
    return h('th', { class: isNumber ? 'number' : null, 'aria-sort': isSorted ? (order.falling ? 'descending' : 'ascending') : null },
      button(`sort ${column}`, label, sort, { title: name }));
  });
  const body = shown.map((row, index) =>
    h('tr', choosable(`row ${index}`, row === state.event, index === stop, () => update({ event: row })),
      columns.map((it) => h('td', { class: it.isNumber ? 'number' : null }, it.text(row).slice(0, 200)))));
  return h('div', {},
    h('div', { class: 'tools' },
      searchBox('Filter events', 'Filter: words, or duration > 5ms', state.filter, (filter) => update({ filter, shownRows: PAGE })),
      h('output', { class: 'note', 'data-figure': 'Rows' }, counted(rows.length, 'row'))),
    problem && h('p', { class: 'problem', role: 'alert' }, problem),
    type.cells && note(`A sample: the slowest events and a fair choice of the others, ${grouped(type.rows.length)} of ${grouped(type.count)}. `
      + 'The figures above and the charts are of all events, and ignore the filter.'),
    rows.length === 0 ? nothing(state.filter ? 'No row matches.' : 'No row ends in this time.') : h('div', { class: 'scroll events', 'data-scroll': `rows ${type.name}` },
      h('table', { 'aria-label': 'Events' }, h('thead', {}, h('tr', {}, head)), h('tbody', { onkeydown: walk }, body)),
      shown.length < rows.length && button('more', 'Show more', () => update({ shownRows: state.shownRows + 4 * PAGE }), { class: 'more' })));
}
