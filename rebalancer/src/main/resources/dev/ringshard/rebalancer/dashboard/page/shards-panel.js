// Each shard's share, size, rows, health and standbys.

import { whyNotWritable } from './access.js';
import { h } from './dom.js';
import { bytes, count, millis } from './format.js';
import { addShard, removeShard, reweighShard } from './shard-changes.js';
import { state } from './state.js';
import { badge, card, fed, measure, notice, shardName, table } from './widgets.js';

export function shardsPanel() {
  const locked = whyNotWritable('shards');
  return card('shards', 'Shards', h('button', { disabled: !!locked, onclick: addShard }, 'Add shard'),
    fed('shards', state.shards, (shards) => [notice(locked), list(shards, !!locked)]));
}

/** The shards that need attention come first, so that none hides in a long list. */
const urgency = (shard) => (shard.health !== 'UP' || shard.problem ? 2 : shard.state !== 'ACTIVE' ? 1 : 0);

function list(shards, locked) {
  const largest = Math.max(...shards.map((shard) => shard.share));
  // A shard that is down has no figures, which is not the same as none.
  const known = (shard, text) => (shard.health === 'UP' ? text : '–');
  return table([
    ['Shard', identity, 'lead'],
    ['Health', (shard) => badge(shard.health)],
    ['Share', (shard) => measure(shard.share, largest, shard.name)],
    ['Weight', (shard) => String(shard.weight), 'number'],
    ['Size', (shard) => known(shard, bytes(shard.size)), 'number'],
    ['Rows', (shard) => known(shard, count(shard.rows)), 'number'],
    ['Standbys', standbys],
    ['', (shard) => actions(shard, locked), 'actions'],
  ], [...shards].sort((a, b) => urgency(b) - urgency(a)), (shard) => ({ id: `shard-${shard.name}`, 'data-shard': shard.name }));
}

const address = (url) => url.replace(/^jdbc:postgresql:\/\//, '').replace(/\?.*/, '');

const identity = (shard) => [
  shardName(shard.name),
  shard.state !== 'ACTIVE' && badge(shard.state),
  h('small', { title: shard.url }, address(shard.url)),
  shard.problem && h('small', { class: 'error' }, shard.problem),
];

function standbys(shard) {
  if (!shard.standbys?.length) return h('span', { class: 'quiet' }, 'None');
  return shard.standbys.map(({ url, health, lagMillis, problem }) => [
    h('div', { class: 'standby', title: url }, badge(health), h('small', {}, address(url), lagMillis != null && ` · lag ${millis(lagMillis)}`)),
    problem && h('small', { class: 'error' }, problem),
  ]);
}

function actions(shard, disabled) {
  const leaving = shard.state === 'LEAVING';
  const button = (label, action, hidden) =>
    h('button', { class: hidden ? 'plain unseen' : 'plain', disabled, 'aria-label': `${label} ${shard.name}`, onclick: () => action(shard) }, label);
  return [button(leaving ? 'Keep' : 'Reweigh', reweighShard), button('Remove', removeShard, leaving || shard.name === 'home')];
}
