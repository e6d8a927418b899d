// The parts that several panels share.

import { colourOf } from './colours.js';
import { h } from './dom.js';
import { percent, words } from './format.js';
import { state } from './state.js';

const TONES = {
  good: ['UP', 'DONE', 'CURRENT', 'ARRIVED'],
  bad: ['DOWN', 'FAILED'],
  warn: ['PAUSED', 'CANCELLING', 'LEAVING', 'LAGGING', 'BEHIND'],
  idle: ['PLANNED', 'CANCELLED'],
};

export const badge = (constant) =>
  h('span', { class: `badge ${Object.keys(TONES).find((tone) => TONES[tone].includes(constant)) ?? 'busy'}` }, words(constant));

export const card = (id, title, tools, ...content) =>
  h('section', { id, class: 'card', 'aria-label': title }, h('header', {}, h('h2', {}, title), tools), content);

export const shardName = (name) =>
  h('span', { class: 'shard', 'data-shard': name }, h('i', { style: { background: colourOf(name) } }), name);

export const bar = (part, colour) =>
  h('span', { class: 'bar' }, h('i', { style: { width: `${100 * Math.min(1, part || 0)}%`, background: colour } }));

/** A share of the whole, with a bar that is full at the largest. */
export const measure = (share, largest, shard) =>
  h('span', { class: 'measure' }, h('span', {}, percent(share)), bar(share / largest, colourOf(shard)));

export const empty = (text) => h('p', { class: 'empty' }, text);

/** Shows a message, with the settings that it names set apart. */
export const notice = (text, tone = 'idle') =>
  text && h('p', { class: `notice ${tone}`, role: tone === 'bad' ? 'alert' : 'status' },
    text.split(/(\bmanagement\.[\w.=-]*\w)/).map((part, i) => (i % 2 ? h('code', {}, part) : part)));

export const problem = (text) => notice(text, 'bad');

/** Shows a feed's data once it is there, and why it is missing or stale. */
export function fed(feed, data, show) {
  const reason = state.offline && data ? null : state.problems[feed];
  return [notice(reason, data ? 'warn' : 'idle'), data === undefined ? !reason && empty('Loading…') : show(data)];
}

export const switcher = (labels, chosen, choose) =>
  h('div', { class: 'switcher', role: 'group' }, Object.entries(labels).map(([value, label]) =>
    h('button', { type: 'button', 'aria-pressed': String(value === chosen), onclick: () => choose(value) }, label)));

export const figures = (entries) =>
  h('dl', { class: 'figures' }, Object.entries(entries).map(([label, value]) => h('div', {}, h('dt', {}, label), h('dd', {}, value))));

/** `columns` holds [title, cell of an item, class] for each. */
export const table = (columns, items, rowAttributes = () => ({})) =>
  h('div', { class: 'scroll', tabindex: 0 }, h('table', {},
    h('thead', {}, h('tr', {}, columns.map(([title, , kind]) => h('th', { class: kind }, title)))),
    h('tbody', {}, items.map((item) => h('tr', rowAttributes(item),
      columns.map(([title, cell, kind]) => h('td', { class: kind, 'data-title': title }, cell(item))))))));

export const field = (label, attributes) =>
  h('label', {}, h('span', {}, label), h('input', { autocomplete: 'off', spellcheck: 'false', ...attributes }));

/** `submit` gets the form's fields as they were typed. */
export function form(attributes, submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h('form', { ...attributes, onsubmit }, content);
}

/** Returns the fields that are not blank, trimmed. */
export const given = (fields) =>
  Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, value.trim()]).filter(([, value]) => value));
