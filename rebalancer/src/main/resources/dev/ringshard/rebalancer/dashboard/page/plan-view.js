// A dry run, as before and after.

import { afterMoves, layOut, piecesOf } from './arcs.js';
import { h } from './dom.js';
import { bytes, count, duration, percent, rounded, sum } from './format.js';
import { ringFigure } from './ring-figure.js';
import { orderFor } from './ring-panel.js';
import { state } from './state.js';
import { empty, figures, problem, shardName, table } from './widgets.js';

/** Adds what the rings are drawn from, unless the ring endpoint is closed to the page. */
export const withPieces = (plan, ring) => ({ ...plan, ring, pieces: ring && piecesOf(ring, plan.moves), layouts: {} });

export function planView(plan, start) {
  const { moves, problems } = plan;
  const size = sum(moves, 'estimatedBytes');
  const throttle = Number(plan.options.maxMegabytesPerSecond);
  return h('div', { id: 'plan', class: 'stack' },
    problems.map(problem),
    moves.length === 0 ? empty('No rows would move. A job would only drop removed shards and keep the choice of placement.') : [
      plan.ring && h('div', { class: 'comparison' }, rings(plan), shares(plan)),
      figures({
        'Would move': percent(sum(moves, 'share')),
        Moves: count(moves.length),
        'Rows, about': rounded(sum(moves, 'estimatedRows')),
        'Size, about': bytes(size),
        ...(throttle > 0 && { 'Copy, about': duration(size / 1e6 / throttle) }),
      }),
    ],
    h('div', { class: 'row end' },
      h('button', { class: 'primary', disabled: problems.length > 0 || state.busy.plan, onclick: () => start(plan) }, 'Start rebalance')));
}

function rings({ pieces, layouts }) {
  const order = orderFor(pieces.length);
  layouts[order] ??= { Before: layOut(pieces, order), After: layOut(afterMoves(pieces), order) };
  return Object.entries(layouts[order]).map(([title, layout]) =>
    ringFigure(layout, { description: `The ring ${title.toLowerCase()} the job`, lines: [title], small: true }));
}

function shares({ ring, moves }) {
  const gains = new Map(ring.shards.map(({ name }) => [name, 0]));
  for (const { from, to, share } of moves) gains.set(from, gains.get(from) - share).set(to, gains.get(to) + share);
  const size = (shard) => Math.round(1e4 * Math.abs(gains.get(shard.name)));
  return table([
    ['Shard', ({ name }) => shardName(name)],
    ['Before', ({ share }) => percent(share), 'number quiet'],
    ['After', ({ name, share }) => percent(Math.max(0, share + gains.get(name))), 'number'],
  ], [...ring.shards].sort((a, b) => size(b) - size(a)), ({ name }) => ({ 'data-shard': name }));
}
