// The ring's geometry. A place on it is a number from 0 to 1, clockwise from the top.

import { byName } from './format.js';

const TOKENS = 2 ** 32;

/** With more arcs than this, most would be thinner than a pixel. */
export const MOST_ARCS = 480;

/** Cuts the ring into pieces {from, to, shard, target}, in token order. Only a piece that a move takes has a target. */
export function piecesOf(ring, moves) {
  const inOrder = (ranges) => ranges.sort((a, b) => a.from - b.from);
  const owned = inOrder(ring.shards.flatMap(({ name, ranges }) => ranges.map((range) => ({ ...range, shard: name }))));
  const taken = inOrder(moves.flatMap((move) => move.ranges.map((range) => ({ ...range, move }))));
  const pieces = [];
  let next = 0;
  for (const { from: first, to: last, shard } of owned) {
    for (let from = first; from <= last; from = pieces.at(-1).to + 1) {
      while (taken[next]?.to < from) next++;
      const range = taken[next];
      const inside = range?.from <= from;
      const to = Math.min(last, inside ? range.to : (range?.from ?? Infinity) - 1);
      pieces.push({ from, to, shard, target: inside && range.move.from === shard ? range.move.to : null });
    }
  }
  return pieces;
}

export const afterMoves = (pieces) => pieces.map(({ from, to, shard, target }) => ({ from, to, shard: target ?? shard, target: null }));

/** Lays the pieces out by 'token' or by 'shard'. */
export function layOut(pieces, order) {
  const ordered = order === 'token' ? pieces : groupedByShard(pieces);
  let tokens = 0;
  const placed = ordered.map((piece) => ({ ...piece, start: tokens / TOKENS, end: (tokens += piece.to - piece.from + 1) / TOKENS }));
  const exact = joined(placed);
  const sampled = order === 'token' && exact.length > MOST_ARCS;
  return {
    sampled,
    arcs: sampled ? joined(sample(exact)) : exact,
    placeOf(token) {
      const piece = placed.find(({ from, to }) => from <= token && token <= to);
      return piece.start + (token - piece.from) / TOKENS;
    },
  };
}

function groupedByShard(pieces) {
  const names = [...new Set(pieces.flatMap(({ shard, target }) => (target ? [shard, target] : [shard])))].sort(byName);
  const ranks = new Map(names.map((name, i) => [name, i]));
  const rank = (name) => ranks.get(name) ?? -1;
  return [...pieces].sort((a, b) => rank(a.shard) - rank(b.shard) || rank(a.target) - rank(b.target));
}

/** Joins neighbours that look alike. */
export function joined(arcs) {
  const result = [];
  for (const { shard, target, start, end } of arcs) {
    const last = result.at(-1);
    if (last?.shard === shard && last.target === target) last.end = end;
    else result.push({ shard, target, start, end });
  }
  return result;
}

/** Gives each of a fixed number of cells the look of the token at its middle. */
function sample(arcs) {
  let at = 0;
  return Array.from({ length: MOST_ARCS }, (_, cell) => {
    while (arcs[at].end < (cell + 0.5) / MOST_ARCS) at++;
    return { ...arcs[at], start: cell / MOST_ARCS, end: (cell + 1) / MOST_ARCS };
  });
}

export function pointAt(place, radius) {
  const angle = 2 * Math.PI * place;
  return [radius * Math.sin(angle), -radius * Math.cos(angle)].map((value) => value.toFixed(2));
}

/** Returns the SVG path of a part of a band. It is drawn in halves, since one SVG arc cannot be a full circle. */
export function sector({ start, end }, inner, outer) {
  const middle = (start + end) / 2;
  const along = (radius, sweep, ...places) => places.map((place) => `A${radius} ${radius} 0 0 ${sweep} ${pointAt(place, radius)}`).join('');
  return `M${pointAt(start, outer)}${along(outer, 1, middle, end)}L${pointAt(end, inner)}${along(inner, 0, middle, start)}Z`;
}
