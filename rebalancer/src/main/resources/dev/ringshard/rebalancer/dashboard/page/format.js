// Numbers and times as people read them.

const BY_DIGITS = [0, 1].map((digits) => new Intl.NumberFormat('en', { maximumFractionDigits: digits }));
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const TIME = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' });
const NAMES = new Intl.Collator('en', { numeric: true });

const number = (value, digits) => BY_DIGITS[digits].format(value);

export const count = (value) => number(value, 0);

export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export const rounded = (value) => (value < 1e6 ? count(value) : COMPACT.format(value));

export function percent(share) {
  if (share > 0 && share < 0.0001) return '<0.01%';
  return `${(share * 100).toFixed(share > 0 && share < 0.1 ? 2 : 1)}%`;
}

/** In powers of 1,000, as the throttle is. */
export function bytes(value) {
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(1, value)) / 3));
  return `${number(value / 1000 ** power, 1)} ${units[power]}`;
}

export const millis = (value) => (value < 1000 ? `${number(value, value < 10 ? 1 : 0)} ms` : duration(value / 1000));

export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${number(seconds, seconds < 10 ? 1 : 0)} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${count(Math.floor(whole / 3600))} h ${Math.floor((whole % 3600) / 60)} min`;
}

export const time = (instant) => TIME.format(new Date(instant));

/** Turns CATCHING_UP into "Catching up". */
export const words = (constant) => constant[0] + constant.slice(1).toLowerCase().replaceAll('_', ' ');

export const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

/** Orders shards as people count: home, s2, s10. */
export const byName = (a, b) => (b === 'home') - (a === 'home') || NAMES.compare(a, b);
