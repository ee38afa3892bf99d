// The columns of a type's table, and the filter over them: words, and comparisons like `size > 2kB`.

import { THREADS, labelOf } from './data.js';
import { BYTE_UNITS, TIME_UNITS, elapsed, isTimespan, measure } from './units.js';

/**
 * @typedef {import('./data.js').Row} Row
 * @typedef {object} Column
 * @property {string} name
 * @property {string} label
 * @property {string | null} unit
 * @property {boolean} isNumber
 * @property {(row: Row) => import('./data.js').Value} value
 * @property {(row: Row) => string} text
 */

/** @param {import('./data.js').Type} type @returns {Column[]} */
export function columnsOf(type) {
  /** @type {(name: string, label: string, unit: string | null, isNumber: boolean, value: Column['value'], text?: Column['text']) => Column} */
  const column = (name, label, unit, isNumber, value, text = (row) => measure(value(row), unit)) => ({ name, label, unit, isNumber, value, text });
  const has = (/** @type {'duration' | 'thread' | 'scope'} */ key) => type.rows.some((row) => row[key]);
  return [
    column('start', 'Start', 'timespan', true, (row) => row.start, (row) => elapsed(row.start, 1e3)),
    has('duration') && column('duration', 'Duration', 'timespan', true, (row) => row.duration),
    ...type.fields.map((field) => {
      const at = field.column;
      return at !== null && column(field.name, labelOf(field), field.unit, field.role === 'number', (row) => row.values[at] ?? null);
    }),
    has('thread') && column('thread', 'Thread', null, false, (row) => THREADS[row.thread]),
    has('scope') && column('scope', 'Scope', null, true, (row) => row.scope, (row) => String(row.scope || '')),
  ].filter((it) => it !== false);
}

/** NaN unless it is a number in a unit that fits. @param {string} text @param {string | null} unit */
function quantity(text, unit) {
  const [, digits, suffix] = /^(-?[\d,]*\.?\d+)\s*(.*)$/.exec(text) ?? [];
  /** @type {[string, number][]} */
  const units = isTimespan(unit) ? [...TIME_UNITS, ['us', 1e3]] : unit?.startsWith('bytes') ? BYTE_UNITS : unit === 'percentage' ? [['%', 0.01]] : [];
  const number = Number(digits?.replaceAll(',', ''));
  const needsUnit = isTimespan(unit) && number !== 0;
  return number * (units.find(([name]) => name.toLowerCase() === suffix)?.[1] ?? (suffix || needsUnit ? NaN : 1));
}

const TERM = /([\w.]+)\s*(<=|>=|!=|=|<|>)\s*(?:"([^"]*)"|(-?[\d.,]+ (?:[nuµm]?s|min|[hd]|[kmgt]?b)(?!\S)|\S+))|"([^"]*)"|(\S+)/g;

/** @type {WeakMap<Row, string>} */
const rowTexts = new WeakMap();

/**
 * Every term must hold. A term that names no column is text to look for.
 * @param {string} filter @param {Column[]} columns @returns {{ accepts: (row: Row) => boolean, problem: string }}
 */
export function parseFilter(filter, columns) {
  let problem = '';
  const textOf = (/** @type {Row} */ row) => {
    const text = rowTexts.get(row) ?? columns.map((it) => `${it.text(row)}\n${it.isNumber && !it.unit ? it.value(row) : ''}`).join('\n').toLowerCase();
    rowTexts.set(row, text);
    return text;
  };
  /** @type {((row: Row) => boolean)[]} */
  const tests = [...filter.toLowerCase().matchAll(TERM)].map(([term, name, operator, quoted, bare, phrase]) => {
    const column = columns.find((it) => [it.name, it.label].some((known) => known.toLowerCase() === name));
    if (!column) {
      if (name && operator !== '=') problem = `No column is named “${name}”. There are ${columns.map((it) => it.name).join(', ')}.`;
      return (row) => textOf(row).includes(phrase ?? term);
    }
    const wanted = quoted ?? bare;
    const bound = column.isNumber ? quantity(wanted, column.unit) : wanted;
    if (Number.isNaN(bound)) problem = `“${wanted}” is no value for ${column.name}${isTimespan(column.unit) ? ': give a unit, as in 5ms' : ''}.`;
    return (row) => {
      const value = column.isNumber ? Number(column.value(row) ?? NaN) : column.text(row).toLowerCase();
      // A whole number that is too large to be exact here came as text.
      const isEqual = typeof column.value(row) === 'string' ? column.text(row).toLowerCase() === wanted : value === bound;
      return operator === '!=' ? !isEqual : (operator.includes('=') && isEqual) || (operator[0] === '<' && value < bound) || (operator[0] === '>' && value > bound);
    };
  });
  return { accepts: (row) => tests.every((test) => test(row)), problem };
}
