// Adds, reweighs and removes shards.

import { ask } from './dialog.js';
import { change } from './feeds.js';
import { field } from './widgets.js';

const weightField = (value) => field('Weight', { name: 'weight', value, inputmode: 'decimal', required: true });

export function addShard() {
  ask({
    title: 'Add a shard',
    text: 'Give an empty database that the application’s role owns. Nothing moves until the next rebalance.',
    fields: [
      // The name becomes part of a path, where some characters would never reach the server's own check.
      field('Name', { name: 'name', required: true, pattern: '\\s*[A-Za-z0-9][\\w\\-]*\\s*', title: 'Letters, digits, - and _, starting with a letter or digit' }),
      field('JDBC URL, without credentials', { name: 'url', required: true, placeholder: 'jdbc:postgresql://db3/shop' }),
      weightField(1),
    ],
    confirm: 'Add shard',
    run: ({ name, ...fields }) => change('POST', 'shards', `/${name}`, fields),
  });
}

export function reweighShard({ name, weight, state }) {
  const leaving = state === 'LEAVING';
  ask({
    title: `${leaving ? 'Keep' : 'Reweigh'} ${name}`,
    text: 'The next rebalance gives each shard a share in proportion to its weight. Weight 0 empties it, but for pinned keys.',
    fields: [weightField(weight)],
    confirm: leaving ? 'Keep shard' : 'Save weight',
    run: (fields) => change('POST', 'shards', `/${name}`, fields),
  });
}

export function removeShard({ name }) {
  ask({
    title: `Remove ${name}?`,
    text: 'The next rebalance moves its rows to the other shards and drops it from the cluster. Until then you can change your mind.',
    confirm: 'Remove shard',
    danger: true,
    run: () => change('DELETE', 'shards', `/${name}`),
  });
}
