// The jobs that have ended, with their errors.

import { ask } from './dialog.js';
import { h } from './dom.js';
import { bytes, count, time } from './format.js';
import { handedOver, longestPause, movesOf, took } from './job-view.js';
import { state } from './state.js';
import { badge, card, empty, fed, table } from './widgets.js';

export function historyPanel() {
  return card('history', 'Past jobs', null, fed('jobs', state.jobs?.filter((job) => job.endedAt), (jobs) =>
    jobs.length === 0 ? empty('No job has ended yet.') : table([
      ['Job', identity, 'lead'],
      ['Took', took, 'number'],
      ['Moved', handedOver, 'number'],
      ['Rows copied', (job) => count(job.rowsCopied), 'number'],
      ['Data copied', (job) => bytes(job.bytesCopied), 'number'],
      ['Longest pause', longestPause, 'number'],
      ['', (job) => h('button', { class: 'plain', disabled: job.moves.length === 0, onclick: () => showMoves(job) }, 'Moves'), 'actions'],
    ], jobs)));
}

const identity = (job) => [
  h('b', {}, `Job ${job.id}`),
  badge(job.state),
  h('small', {}, `${time(job.startedAt)} · ${job.placement}`),
  job.error && h('small', { class: 'error' }, job.error),
];

const showMoves = (job) => ask({ title: `The moves of job ${job.id}`, fields: [movesOf(job)] });
