// Numbers, times and untrusted text, as they are shown.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number | null | undefined} value */
export const count = (value) => (value === null || value === undefined ? "–" : whole.format(value));

/** @param {number} value */
export const approximate = (value) => (value >= 100 ? whole : rough).format(Math.round(value * 10) / 10);

/**
 * @param {number} value
 * @param {string} one
 * @param {string} many
 */
export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

/** @param {number} value */
export function bytes(value) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
  return `${(unit ? rough : whole).format(value)} ${units[unit]}`;
}

/**
 * In the largest unit that loses nothing.
 * @param {number} value
 */
export function exactBytes(value) {
  const units = { TiB: 2 ** 40, TB: 1e12, GiB: 2 ** 30, GB: 1e9, MiB: 2 ** 20, MB: 1e6, KiB: 2 ** 10, kB: 1e3 };
  const unit = Object.entries(units).find(([, size]) => value > 0 && value % size === 0);
  return unit ? `${value / unit[1]} ${unit[0]}` : String(value);
}

/** @param {number} value */
export const byteRate = (value) => `${bytes(value)}/s`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return counted(Math.max(1, Math.round(seconds)), "second");
  if (seconds < 5400) return counted(Math.round(seconds / 60), "minute");
  return counted(Math.round(seconds / 3600), "hour");
}

/**
 * Local time, as 2027-01-31 14:05:09.
 * @param {number | string} time
 */
export function dateTime(time) {
  const date = new Date(time);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  // A producer may give a record any timestamp.
  return Number.isNaN(local.getTime()) ? String(time) : local.toISOString().slice(0, -5).replace("T", " ");
}

/** @param {number} time */
export const clock = (time) => dateTime(time).slice(-8);

/**
 * Spells out the characters that would hide or reorder their neighbours. Tabs and line ends stay.
 * @param {string} text
 */
export const visible = (text) =>
  text.replace(/(?![\t\n]|\r\n)[\p{Cc}\p{Bidi_Control}\u200b\ufeff]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });

/**
 * Indents JSON, and leaves other text as it is. Parsing and printing would round large numbers and drop repeated keys.
 * @param {string} text
 */
export function indented(text) {
  const [longest, deepest] = [100_000, 20];
  if (text.length > longest) return text;
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const line = () => `\n${"  ".repeat(Math.min(depth, deepest))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (token === "{" || token === "[" || token === ",") return token + line();
    if (token === "}" || token === "]") return line() + token;
    return token === ":" ? ": " : token.trim();
  });
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number | null} value
 */
export const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);

/** @param {unknown} error */
export function sentence(error) {
  const text = visible(error instanceof Error ? error.message : String(error));
  // Only a plain word is capitalised, since names are case-sensitive.
  const start = text.replace(/^(?:the|an?|this|that|there|no|only|cannot|unknown|wrong|expired)(?= )/, (word) => {
    return word[0].toUpperCase() + word.slice(1);
  });
  return /[.?]$/.test(start) ? start : `${start}.`;
}
