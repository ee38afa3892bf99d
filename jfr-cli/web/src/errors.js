// Errors and panics by site.

import { barChart } from './charts.js';
import { data, typeNamed, valueOf } from './data.js';
import { card, choosable, h, meter, note, nothing, table } from './dom.js';
import { eventDetails, frameList } from './event-details.js';
import { rowsIn, stepFor } from './figures.js';
import { isWhole, state, update } from './state.js';
import { brief, counted, elapsed, grouped, period, timespan } from './units.js';

/** @typedef {import('./data.js').ErrorSite} ErrorSite */

const ERROR_HUE = 4;
const SHOWN_SAMPLES = 50;

/** A site's errors in each step of the selection. @param {ErrorSite} site @param {number} length */
function errorSteps({ cells }, length) {
  const { step } = data.errors;
  /** @type {Map<number, number>} */
  const sums = new Map();
  for (let at = 0; at < cells.length; at += 4) {
    const [time, index] = [cells[at] * step, Math.floor((cells[at] * step) / length)];
    if (time + step > state.from && time <= state.to) sums.set(index, (sums.get(index) ?? 0) + cells[at + 3]);
  }
  return sums;
}

/** @param {ErrorSite} site */
export const errorsIn = (site) => (isWhole() ? site.count : Math.round([...errorSteps(site, data.errors.step).values()].reduce((a, b) => a + b, 0)));

/** @param {ErrorSite} site */
function siteDetails(site) {
  const length = Math.max(data.errors.step, stepFor(state, 100));
  const bars = [...errorSteps(site, length)].map(([index, errors]) => {
    const [from, to, value] = [index * length, (index + 1) * length, (errors * 1e9) / length];
    return { from, to, parts: [{ hue: ERROR_HUE, value }], lines: [`${brief(value)} a second`, period(from, to)] };
  });
  const type = typeNamed(site.type === null ? 'rust.Panic' : 'rust.Error');
  const samples = (type ? rowsIn(type) : []).filter((row) => valueOf(row, 'location') === site.location && valueOf(row, 'type') === site.type);
  const rows = samples.slice(0, SHOWN_SAMPLES).map((row, index) => ({
    attributes: choosable(`sample ${index}`, row === state.event, index === 0, () => update({ event: row })),
    cells: [elapsed(row.start, 1e6), String(valueOf(row, 'message') ?? 'no message'), grouped(Number(valueOf(row, 'weight') ?? 1))],
  }));
  return card(site.type ?? 'Panic', h('code', { class: 'note' }, site.location),
    barChart('Errors over time', bars, 'hertz', 140),
    h('div', { class: 'columns' },
      h('div', {}, h('h3', {}, rows.length < samples.length ? `The first ${rows.length} of ${grouped(samples.length)} samples` : counted(rows.length, 'sample')),
        rows.length > 0 && h('div', { class: 'scroll short', 'data-scroll': 'samples' }, table(['#Time', 'Message', '#Stands for'], rows))),
      site.frames.length > 0 && h('div', {}, h('h3', {}, 'Stack of the sample that stands for most'), frameList(site.frames.map((name) => ({ name }))))));
}

export function errorView() {
  const sites = data.errors.sites.map((site, index) => ({ site, index, count: errorsIn(site) })).filter(({ count }) => count > 0);
  sites.sort((a, b) => b.count - a.count);
  const notes = data.errors.notes.map(note);
  if (sites.length === 0) return card('Errors by site', null, nothing('No errors were recorded in this time.'), notes);
  const chosen = sites.find(({ index }) => index === state.site) ?? sites[0];
  const rows = sites.map(({ site, index, count }) => ({
    attributes: choosable(`site ${index}`, index === chosen.index, index === chosen.index, () => update({ site: index, event: undefined })),
    cells: [
      (site.exact && isWhole() ? '' : '≈ ') + grouped(count),
      meter(count / sites[0].count, ERROR_HUE),
      site.type ?? h('span', { class: 'badge' }, 'panic'),
      h('code', {}, site.location),
      site.message,
      site.peak === null ? '' : `${brief(site.peak)}/s`,
    ],
  }));
  return h('div', { class: 'panes' },
    h('div', { class: 'stack' },
      card('Errors by site', null,
        h('div', { class: 'scroll short', 'data-scroll': 'sites' }, table(['#Count', '', 'Type', 'Site', 'A message', '#Peak'], rows)),
        note(!isWhole() && `Errors are counted for periods, and spread evenly over each here, in steps of ${timespan(data.errors.step)}. Peaks are of the whole recording.`),
        notes),
      siteDetails(chosen.site)),
    state.event && /^rust\.(Error|Panic)$/.test(state.event.type.name) && eventDetails(state.event));
}
