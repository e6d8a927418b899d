// One colour for each shard, which it keeps while the page is open.

const FIRST = ['#4f7df3', '#1fb39a', '#f0a530', '#e0609a', '#8f6bf0', '#7cb83f', '#ee7048', '#35b0dc'];

/** Turning the hue by this much keeps neighbours apart, however many there are. */
const GOLDEN_ANGLE = 137.508;

const colours = new Map();

export function assignColours(shards) {
  for (const { name } of shards.filter((shard) => !colours.has(shard.name))) {
    const n = colours.size;
    colours.set(name, FIRST[n] ?? `oklch(${[0.64, 0.76, 0.7][n % 3]} 0.13 ${(n * GOLDEN_ANGLE + 320) % 360})`);
  }
}

/** A shard that has left the cluster is grey. */
export const colourOf = (name) => colours.get(name) ?? 'var(--faint)';
