// The application instances that hold a lease, and the ring version that each routes by.

import { h } from './dom.js';
import { state } from './state.js';
import { badge, card, empty, fed, table } from './widgets.js';

export function routersPanel() {
  return card('routers', 'Routers', null, fed('routers', state.routers, (routers) =>
    routers.length === 0 ? empty('No instance of the application holds a lease.') : table([
      ['Instance', (router) => h('span', { class: 'name' }, router.name)],
      ['Ring', (router) => [`v${router.ringVersion}`, badge(router.ringVersion < state.version ? 'BEHIND' : 'CURRENT')]],
      ['Lease left', (router) => `${Math.round(router.leaseSecondsLeft)} s`, 'number'],
    ], routers)));
}
