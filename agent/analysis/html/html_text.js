// SPDX-License-Identifier: Apache-2.0
// Formats numbers and names. No text is ever parsed as markup, here or by dygraphs.

const byId = (id) => document.getElementById(id);
const themeColor = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

// Creates a DOM element. Children that are strings become text nodes.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Escapes the same characters as the text report does.
function escapeControls(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069\p{NChar}]/gu, (character) => {
    const code = character.codePointAt(0);
    return (code > 0xff ? "\\u" : "\\x") + code.toString(16).padStart(2, "0");
  });
}

// Formats a value with four significant digits and an SI prefix. `short` drops trailing zeros.
function amount(value, unit, short = false) {
  if (value === null) return "–";
  if (value === 0) return `0 ${unit}`;
  const rounded = Number(value.toPrecision(4));
  const scales = [[1e6, "M"], [1e3, "k"], [1, ""], [1e-3, "m"], [1e-6, "µ"], [1e-9, "n"], [1e-12, "p"]];
  const [scale, prefix] =
    scales.find(([size]) => rounded >= size && (unit !== "s" || size <= 1)) ?? scales.at(-1);
  const scaled = rounded / scale;
  const digits = scaled.toPrecision(4);
  return `${short || scaled >= 1e4 ? Number(digits) : digits} ${prefix}${unit}`;
}

// Rounds to four significant digits with `round`, which is Math.floor or Math.ceil.
function roundDigits(value, round) {
  const step = 10 ** (Math.floor(Math.log10(value)) - 3);
  return value && round(Number((value / step).toPrecision(12))) * step;
}

// Rounds outwards, so that the text holds all that the bounds do.
function boundsText({ low, high }, unit) {
  const from = amount(roundDigits(low, Math.floor), unit);
  if (high === Infinity) return low ? `at least ${from}` : "–";
  const to = amount(roundDigits(high, Math.ceil), unit);
  if (low && low < high / 10) return `${from} to ${to}`;
  // Close bounds share a unit.
  const [number, toNumber] = [from, to].map(parseFloat);
  return `${number > toNumber ? (number / 1000).toPrecision(4) : from.split(" ")[0]} to ${to}`;
}

// Parses a time such as 1.5, 200ms or 2h. Returns NaN for other text.
function readSeconds(text) {
  const units = { "": 1, s: 1, ms: 1e-3, us: 1e-6, µs: 1e-6, ns: 1e-9, m: 60, min: 60, h: 3600 };
  const [, number, unit] = text.trim().match(/^([\d.,]+)\s*([a-zµ]{0,3})$/) ?? [];
  return Number(number?.replace(",", ".")) * units[unit];
}

const count = (number) => number.toLocaleString("en");
const percent = (share) => (typeof share === "number" ? `${(100 * share).toFixed(1)}%` : "");

// Regions with the same name get the same colour.
const hues = new Map();
function nameColor(name, alpha) {
  if (!hues.has(name)) hues.set(name, (35 + hues.size * 137.5) % 360);
  return `hsl(${hues.get(name)} 70% 50% / ${alpha})`;
}
