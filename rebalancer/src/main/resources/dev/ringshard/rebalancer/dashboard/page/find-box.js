// Finds a key's shard.

import { read } from './api.js';
import { h } from './dom.js';
import { act, state, update } from './state.js';
import { form, problem, shardName } from './widgets.js';

export function findBox() {
  return form({ id: 'find', oninput: () => state.found && update({ found: null }) }, find,
    h('div', { class: 'row' },
      h('input', { name: 'key', placeholder: 'Find a key’s shard', 'aria-label': 'Key', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' }),
      h('button', {}, 'Find')),
    h('output', {}, state.found && answer(state.found)),
    problem(state.problems.find));
}

/** The key is not trimmed: in a text key, a space counts. */
function find({ key }) {
  update({ found: null });
  return act('find', async () => update({ found: await read('ring', `?key=${encodeURIComponent(key)}`) }));
}

/** The shard is read from the ring on the page, so that the answer follows a move. */
function answer({ key, token }) {
  const owner = state.ring.shards.find(({ ranges }) => ranges.some(({ from, to }) => from <= token && token <= to));
  return [h('code', {}, key), ' is on ', shardName(owner.name), h('span', { class: 'quiet' }, ` token ${token}`)];
}
