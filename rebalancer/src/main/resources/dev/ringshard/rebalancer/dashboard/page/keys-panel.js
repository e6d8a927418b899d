// The hottest, the largest and the pinned keys.

import { h } from './dom.js';
import { refresh } from './feeds.js';
import { bytes, count } from './format.js';
import { setProblem, state, update } from './state.js';
import { badge, card, empty, fed, measure, notice, shardName, switcher, table } from './widgets.js';

const LISTS = {
  hottest: (keys) => ranking(keys, ['Statements', (key) => count(key.statements), 'number'], 'No statement has run under a key in the last five minutes.'),
  largest: ({ keys, problems }) => [
    problems.map((text) => notice(text, 'warn')),
    ranking(keys, ['Size', (key) => bytes(key.bytes), 'number'], 'The sharded tables have no rows.'),
  ],
  pinned: (keys) => list(keys, [['State', (key) => badge(key.arrived ? 'ARRIVED' : 'MOVING')]], 'No key is pinned to a shard.'),
};

export function keysPanel() {
  const answer = state.keys?.list === state.keyList ? state.keys.answer : undefined;
  return card('keys', 'Keys', switcher({ hottest: 'Hottest', largest: 'Largest', pinned: 'Pinned' }, state.keyList, choose),
    fed('keys', answer, LISTS[state.keyList]));
}

function choose(keyList) {
  update({ keyList, keys: null });
  setProblem('keys', null);
  refresh('keys');
}

function ranking(keys, amount, otherwise) {
  const share = (key) => measure(key.share, keys[0].share, key.shard);
  return list(keys, [amount, ['Share', share]], otherwise);
}

const list = (keys, columns, otherwise) =>
  keys.length === 0
    ? empty(otherwise)
    : table([['Key', ({ key }) => h('code', { class: 'key', title: key }, key)], ['Shard', (key) => shardName(key.shard)], ...columns], keys);
