// The ring as it is now, with the ranges that a job has yet to hand over.

import { layOut, MOST_ARCS, piecesOf } from './arcs.js';
import { h } from './dom.js';
import { findBox } from './find-box.js';
import { counted, percent, sum } from './format.js';
import { ringFigure, shortened } from './ring-figure.js';
import { state, update } from './state.js';
import { card, fed, switcher } from './widgets.js';

const AFTER_HAND_OVER = ['CLEANING_UP', 'DONE', 'CANCELLED', 'FAILED'];

/** Beyond this many ranges, the order by shard says more than the order by token. */
const MOST_RANGES_BY_TOKEN = 120;

export const rangesIn = (shards) => shards.reduce((total, shard) => total + shard.ranges.length, 0);

export const orderFor = (ranges) => state.order ?? (ranges > MOST_RANGES_BY_TOKEN ? 'shard' : 'token');

export function ringPanel() {
  const order = state.ring && orderFor(rangesIn(state.ring.shards));
  const orders = order && switcher({ token: 'By token', shard: 'By shard' }, order, (chosen) => update({ order: chosen }));
  return card('ring', 'Ring', orders, fed('ring', state.ring, (ring) => [figure(ring, order), findBox()]));
}

function figure(ring, order) {
  const moves = pendingMoves();
  const layout = layoutOf(ring, moves, order);
  const shard = ring.shards.find(({ name }) => name === state.focus);
  const size = `${counted(ring.shards.length, 'shard')}, ${counted(rangesIn(ring.shards), 'range')}`;
  const lines = shard
    ? [percent(shard.share), shortened(shard.name, 22), counted(shard.ranges.length, 'range')]
    : [`v${ring.version}`, counted(ring.shards.length, 'shard'), counted(rangesIn(ring.shards), 'range')];
  return h('figure', {},
    ringFigure(layout, { description: `The ring: ${size}`, lines, pin: state.found && layout.placeOf(state.found.token) }),
    h('figcaption', {},
      moves.length > 0 && h('span', {}, h('i', { class: 'hatch' }), `${percent(sum(moves, 'share'))} is moving to ${destination(moves)}. `),
      layout.sampled && `The ranges are too thin to draw, so ${MOST_ARCS} evenly spaced tokens stand for them.`));
}

function destination(moves) {
  const targets = [...new Set(moves.map((move) => move.to))];
  return targets.length <= 2 ? targets.join(' and ') : `the ${targets.length} shards of the outer band`;
}

function pendingMoves() {
  const { job, jobWithRanges } = state;
  if (!job || job.endedAt || jobWithRanges?.id !== job.id) return [];
  return jobWithRanges.moves.filter((_, i) => !AFTER_HAND_OVER.includes(job.moves[i].state));
}

let last = {};

/** The page is drawn far more often than the ring changes, and it may have many thousands of ranges. */
function layoutOf(ring, moves, order) {
  const key = [ring.version, state.job?.id, moves.length, order].join();
  if (last.key !== key) last = { key, layout: layOut(piecesOf(ring, moves), order) };
  return last.layout;
}
