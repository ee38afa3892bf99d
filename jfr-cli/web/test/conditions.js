// Random conditions for `--where` and the page's filter. One seed always gives the same ones.

/** A linear congruential generator, as a function that picks one of a list. */
function picker(seed) {
  let state = seed;
  return (list) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return list[Math.floor((state / 2 ** 32) * list.length)];
  };
}

/**
 * Each has one to three comparisons. Some hold a value of another field, or bad grammar.
 * `values` lists what suits each field.
 */
export function conditions(seed, count, values) {
  const pick = picker(seed);
  const rarely = () => pick([true, ...Array(15).fill(false)]);
  const fields = Object.keys(values);
  const comparison = () => {
    const field = pick(fields);
    const value = rarely() ? pick(['null', "'open", '']) : pick(values[rarely() ? pick(fields) : field]);
    const signs = /[*?]/.test(value) ? ['~'] : value === 'null' ? ['=', '!='] : ['=', '==', '!=', '<', '<=', '>', '>='];
    const gap = pick([' ', ' ', '']);
    return field + gap + pick(rarely() ? ['~', '=>', '<'] : signs) + gap + value;
  };
  return Array.from({ length: count }, () => {
    let text = comparison();
    for (let more = pick([0, 0, 1, 2]); more > 0; more -= 1) text += ` ${pick(['and', 'AND', '&&', 'or', 'Or', '||'])} ${comparison()}`;
    return text;
  });
}
