// The title bar, and the cluster in four figures.

import { h } from './dom.js';
import { bytes, count, rounded, sum } from './format.js';
import { state } from './state.js';

export function masthead() {
  const fresh = ['routers', 'shards', 'job'].some((feed) => state[feed] !== undefined && !state.problems[feed]);
  const [tone, text] = state.offline ? ['bad', 'No answer. Showing what was last known'] : fresh ? ['good', 'Live'] : ['idle', 'No live data'];
  return h('header', { class: 'masthead' },
    h('h1', {}, h('img', { src: 'ringshard/icon.svg', alt: '' }), 'Ringshard'),
    h('span', { id: 'status', class: `badge ${tone}`, role: 'status' }, text));
}

export function summary() {
  const { shards, routers, version } = state;
  const up = shards?.filter((shard) => shard.health === 'UP');
  const down = shards && shards.length - up.length;
  const behind = routers?.filter((router) => router.ringVersion < version).length;
  const copying = state.job && !state.job.endedAt;
  const partial = down > 0 ? 'on shards that are up' : copying && 'with the job’s copies';
  return h('dl', { id: 'summary' },
    tile('Shards', shards && count(shards.length), shards && (down ? `${down} down` : 'all up'), down > 0),
    tile('Rows', shards && rounded(sum(up, 'rows')), partial),
    tile('Size', shards && bytes(sum(up, 'size')), partial),
    tile('Routers', routers && count(routers.length), routers?.length > 0 && (behind ? `${behind} behind` : `on ring v${version}`)));
}

const tile = (label, value, note, alarming) =>
  h('div', { class: 'card' }, h('dt', {}, label), h('dd', {}, value ?? '–', h('small', { class: alarming && 'error' }, note)));
