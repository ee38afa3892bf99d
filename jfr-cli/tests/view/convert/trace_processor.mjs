// Loads a trace into Perfetto's trace processor, as its web page has it in WebAssembly.
//
//     node trace_processor.mjs FOLDER TRACE SQL...
//
// FOLDER holds `engine_bundle.js`. Each query must give one column of text, which is printed.

import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { runInNewContext } from 'node:vm';

const [folder, trace, ...queries] = process.argv.slice(2);

// From `trace_processor.proto`.
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
const [MESSAGE, SEQUENCE, METHOD, FATAL, DATA, QUERY_ARGS, SQL] = [1, 1, 2, 5, 101, 103, 1];
const [ERROR, BATCH, STRING_CELLS] = [2, 3, 5];

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
const number = (field, value) => Buffer.from([...varint(field * 8), ...varint(value)]);
function bytes(field, ...parts) {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(body.length)]), body]);
}

/** The fields of a message that hold bytes, each with its number. */
function* fields(message) {
  let at = 0;
  const next = () => (message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * next());
  while (at < message.length) {
    const [tag, value] = [next(), next()];
    if (tag % 8 === 2) yield [tag >> 3, message.subarray(at, (at += value))];
  }
}

// The engine expects to be a browser's worker.
let started;
const ready = new Promise((resolve) => (started = resolve));
const worker = {
  console: { ...console, log() {} },
  crypto, performance, setTimeout, clearTimeout, TextDecoder, Uint8Array, URL,
  WorkerGlobalScope: class {},
  location: { href: 'file:///engine_bundle.js' },
  XMLHttpRequest: class {
    open(_, url) { this.response = readFileSync(join(folder, basename(url))); }
    send() { started(); }
  },
};
worker.self = worker;
runInNewContext(readFileSync(join(folder, 'engine_bundle.js'), 'utf8'), worker);
await ready;
await new Promise((resolve) => setImmediate(resolve));

const replies = [];
const port = { postMessage: (reply) => replies.push(reply) };
worker.onmessage({ data: port });

let sequence = 0;
function call(method, ...rest) {
  const data = bytes(MESSAGE, number(SEQUENCE, sequence++), number(METHOD, method), ...rest);
  port.onmessage({ data });
  for (const [, reply] of fields(Buffer.concat(replies.splice(0)))) {
    for (const [kind, result] of fields(reply)) {
      if (kind === FATAL) throw new Error(result.toString());
      for (const [field, value] of fields(result)) {
        if (field === ERROR || method === FINALIZE) throw new Error(value.toString());
        if (field !== BATCH) continue;
        for (const [cells, text] of fields(value)) {
          if (cells === STRING_CELLS) process.stdout.write(text.toString().replaceAll('\0', '\n'));
        }
      }
    }
  }
}

call(APPEND, bytes(DATA, readFileSync(trace)));
call(FINALIZE);
for (const sql of queries) call(QUERY, bytes(QUERY_ARGS, bytes(SQL, Buffer.from(sql))));
