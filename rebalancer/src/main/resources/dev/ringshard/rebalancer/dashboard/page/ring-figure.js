// Draws a ring that arcs.js has laid out.

import { joined, pointAt, sector } from './arcs.js';
import { colourOf } from './colours.js';
import { svg } from './dom.js';
import { state } from './state.js';

const INNER = 122;
const OUTER = 176;
const BAND = [181, 190];
const LABELS = 198;

/** Even one key's move must be seen. */
const THINNEST_MOVE = 0.0014;

/** With more labels than this, they point outwards, like spokes. */
const MOST_LEVEL_LABELS = 12;

/** `lines` go in the middle. `pin` is a place to point at. A `small` figure has no labels. */
export function ringFigure({ arcs, sampled }, { description, lines, pin, small }) {
  const owned = joined(arcs.map((arc) => ({ ...arc, target: null })));
  const moving = arcs.filter((arc) => arc.target).map(widened);
  const spokes = new Set(owned.map((arc) => arc.shard)).size > MOST_LEVEL_LABELS;
  const box = small ? '-194 -194 388 388' : spokes ? '-250 -250 500 500' : '-270 -222 540 444';
  return svg('svg', { class: `ring ${small ? 'small' : ''} ${owned.length > 120 ? 'dense' : ''}`, viewBox: box, role: 'img', 'aria-label': description },
    svg('g', { class: 'owned' }, paths(owned, 'shard', INNER, OUTER)),
    svg('path', { class: 'hatched', d: moving.map((arc) => sector(arc, INNER, OUTER)).join('') }),
    svg('g', { class: 'targets' }, paths(moving, 'target', ...BAND)),
    svg('g', { class: spokes ? 'labels spokes' : 'labels' }, !small && !sampled && labels(owned, spokes)),
    pin != null && pointer(pin),
    svg('g', { class: 'middle' }, lines.map((line, i) => svg('text', { y: small ? 16 : [-8, 22, 44][i] }, line))));
}

const widened = (arc) => ({ ...arc, end: Math.max(arc.end, arc.start + THINNEST_MOVE) });

const faded = (shard) => state.focus && state.focus !== shard && 'faded';

/** One path for each shard, however many arcs it has. */
function paths(arcs, field, inner, outer) {
  const outlines = new Map();
  arcs.forEach((arc) => outlines.set(arc[field], (outlines.get(arc[field]) ?? '') + sector(arc, inner, outer)));
  return [...outlines].map(([shard, d]) => svg('path', { d, 'data-shard': shard, class: faded(shard), style: { fill: colourOf(shard) } }));
}

/** Names each shard at its widest arc, where there is room. */
function labels(arcs, spokes) {
  const widest = new Map();
  [...arcs].sort((a, b) => a.end - a.start - (b.end - b.start)).forEach((arc) => widest.set(arc.shard, (arc.start + arc.end) / 2));
  const room = spokes ? 0.0075 : 0.035;
  const shown = [];
  for (const [shard, place] of [...widest].sort((a, b) => a[1] - b[1])) {
    if (shown.length === 0 || Math.min(place - shown.at(-1).place, shown[0].place + 1 - place) >= room) shown.push({ shard, place });
  }
  return shown.map(({ shard, place }) => {
    const [x, y] = pointAt(place, spokes ? LABELS - 2 : LABELS + 6);
    const level = !spokes && Math.abs(x) < 50;
    return svg('text', {
      'data-shard': shard,
      class: faded(shard),
      'text-anchor': level ? 'middle' : place < 0.5 ? 'start' : 'end',
      transform: `translate(${x} ${y}) rotate(${spokes ? place * 360 + (place < 0.5 ? -90 : 90) : 0})`,
    }, shortened(shard, 8));
  });
}

/** Keeps a name's end, which is where the names of shards differ. */
export const shortened = (name, length) => (name.length > length ? `…${name.slice(1 - length)}` : name);

function pointer(place) {
  const [cx, cy] = pointAt(place, INNER - 9);
  return svg('g', { class: 'pin' }, svg('path', { d: `M${cx} ${cy}L${pointAt(place, OUTER)}` }), svg('circle', { cx, cy, r: 4.5 }));
}
