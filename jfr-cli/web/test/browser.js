// Writes reports with the real `rjfr`, and opens them in Chromium. `../check` sets the variables.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';

const { PROGRAMS, CHROMIUM } = process.env;

/** It holds the recordings of `tests/report/subjects.rs`. */
export const folder = mkdtempSync(join(tmpdir(), 'rjfr-report-'));
execFileSync(join(PROGRAMS, 'examples/report_subjects'), [folder]);

const browser = await chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu', '--disable-quic'] });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

export const rjfr = (...args) => spawnSync(join(PROGRAMS, 'rjfr'), args, { cwd: folder, encoding: 'utf8', maxBuffer: 1 << 26 });

export const report = (recording) => rjfr('report', recording, '--output', '-').stdout;

/** Runs `use` on the page, and fails if that logs, throws, opens a dialog or asks for any resource. */
export async function withPage(html, use, options = {}) {
  const path = join(folder, 'page.html');
  writeFileSync(path, html);
  const url = pathToFileURL(path).href;
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
  page.setDefaultTimeout(120_000);
  const faults = [];
  page.on('console', (message) => faults.push(`console: ${message.text()}`));
  page.on('pageerror', (error) => faults.push(`thrown: ${error.stack}`));
  page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on('request', (request) => request.url() === url || faults.push(`request: ${request.url()}`));
  try {
    await page.goto(url);
    await use(page);
    await drawn(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

/** Charts are drawn in the frame after their boxes are laid out. */
export const drawn = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

export const figure = (page, label) => page.locator(`[data-figure="${label}"]`).textContent();

export const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

export async function chooseType(page, name) {
  await press(page, 'Events');
  await page.locator(`[role=treeitem][title="${name}"]`).click();
}

/** Drags between two shares of an element's width. */
export async function drag(page, selector, from, to) {
  await drawn(page);
  const { x, y, width } = await page.locator(selector).boundingBox();
  await page.mouse.move(x + from * width, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 10);
  await page.mouse.up();
}

/** Shows each view, and returns all their text. */
export async function tour(page) {
  let text = '';
  for (const key of '345612') {
    await page.keyboard.press(key);
    await drawn(page);
    text += await page.locator('main').textContent();
  }
  return text;
}
