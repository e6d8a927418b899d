// Starts the page: reads the server's settings, starts the feeds, and draws the state whenever it changes.

import { PAGE, send } from './api.js';
import { h, patch } from './dom.js';
import { start } from './feeds.js';
import { historyPanel } from './history-panel.js';
import { keysPanel } from './keys-panel.js';
import { masthead, summary } from './masthead.js';
import { rebalancePanel } from './rebalance-panel.js';
import { ringPanel } from './ring-panel.js';
import { routersPanel } from './routers-panel.js';
import { shardsPanel } from './shards-panel.js';
import { act, onUpdate, state, update } from './state.js';
import { problem } from './widgets.js';

const PANELS = [summary, ringPanel, rebalancePanel, shardsPanel, keysPanel, routersPanel, historyPanel];

onUpdate(() => patch(document.getElementById('page'), h('div', { id: 'page' },
  masthead(),
  problem(state.problems.settings),
  h('main', { class: state.offline && 'stale' }, state.settings && PANELS.map((panel) => panel())))));

// Pointing at a shard anywhere picks it out in the rings.
document.addEventListener('pointerover', (event) => {
  const focus = event.target.closest('[data-shard]')?.dataset.shard;
  if (focus !== state.focus) update({ focus });
});

act('settings', async () => {
  update({ settings: await send(new URL('ringshard/settings.json', PAGE), { method: 'GET' }) });
  start();
});
