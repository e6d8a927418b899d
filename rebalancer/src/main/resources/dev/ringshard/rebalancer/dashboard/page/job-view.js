// A job's progress, its moves and its controls.

import { ask } from './dialog.js';
import { h } from './dom.js';
import { change } from './feeds.js';
import { bytes, count, duration, millis, percent, sum, words } from './format.js';
import { act, state } from './state.js';
import { badge, bar, figures, form, notice, problem, shardName, table } from './widgets.js';

const MOST_MOVES_SHOWN = 200;
const STEPS = ['COPYING', 'CATCHING_UP', 'VERIFYING', 'HANDING_OVER', 'CLEANING_UP', 'DONE'];

export function runningJob(job, locked) {
  return h('div', { id: `job-${job.id}`, class: 'stack' },
    h('div', { class: `progress ${job.state === 'RUNNING' ? '' : 'halted'}`, role: 'progressbar', 'aria-label': 'Progress', 'aria-valuenow': job.percent },
      h('strong', {}, `${job.percent.toFixed(1)}%`), h('span', {}, timeLeft(job)), bar(job.percent / 100)),
    notice(job.waitingFor && `Waiting for ${job.waitingFor}`, 'warn'),
    problem(job.error),
    totals(job, { Throttle: job.maxMegabytesPerSecond ? `${job.maxMegabytesPerSecond} MB/s` : 'None' }),
    movesOf(job),
    problem(state.problems[`steer-${job.id}`]),
    controls(job, locked || job.state === 'CANCELLING'));
}

function timeLeft(job) {
  if (job.state === 'PAUSED') return 'Paused. Its sources go on logging writes';
  if (job.state === 'CANCELLING') return 'Undoing what was not handed over';
  if (job.waitingFor) return 'Waiting';
  if (job.secondsLeft != null) return `About ${duration(job.secondsLeft)} left`;
  const step = STEPS.find((each) => job.moves.some((move) => move.state === each));
  return step === 'DONE' ? 'Finishing' : `${step ? words(step) : 'Starting'}. No estimate of the time left`;
}

export const took = (job) => duration((new Date(job.endedAt) - new Date(job.startedAt)) / 1000);

export const handedOver = (job) => percent(sum(job.moves.filter((move) => move.state === 'DONE'), 'share'));

export const longestPause = (job) => (job.longestPauseMillis ? millis(job.longestPauseMillis) : '–');

const totals = (job, more) =>
  figures({ 'Rows copied': count(job.rowsCopied), 'Data copied': bytes(job.bytesCopied), 'Longest pause': longestPause(job), ...more });

/** What the last job came to. */
export const outcomeOf = (job) =>
  h('div', { id: 'outcome', class: 'stack' }, h('h3', {}, `Job ${job.id}`, badge(job.state)), problem(job.error), totals(job, { Took: took(job) }));

export function movesOf({ moves }) {
  const shown = [...moves].sort((a, b) => !!b.error - !!a.error).slice(0, MOST_MOVES_SHOWN);
  return h('div', { class: 'moves' },
    moves.length > 0 && table([
      ['Move', (move) => [shardName(move.from), h('span', { class: 'arrow' }, '→'), shardName(move.to), move.error && h('small', { class: 'error' }, move.error)]],
      ['Share', (move) => percent(move.share), 'number'],
      ['Progress', track, 'optional'],
      ['Step', (move) => badge(move.state), 'number step'],
    ], shown),
    moves.length > shown.length && h('p', { class: 'quiet' }, `And ${count(moves.length - shown.length)} more moves.`));
}

function track(move) {
  const at = STEPS.indexOf(move.state);
  return h('span', { class: 'track', 'aria-hidden': 'true' },
    STEPS.slice(0, -1).map((step, i) => h('i', { title: words(step), class: i < at ? 'past' : i === at && 'now' })));
}

function controls(job, disabled) {
  const steer = (fields) => act(`steer-${job.id}`, () => change('POST', 'rebalance', `/${job.id}`, fields));
  const cancel = () => ask({
    title: `Cancel job ${job.id}?`,
    text: 'Moves that were handed over stay so. The others are undone, and their copies deleted.',
    confirm: 'Cancel job',
    danger: true,
    run: () => change('DELETE', 'rebalance', `/${job.id}`),
  });
  return h('div', { class: 'row wrap controls' },
    form({ id: 'throttle', class: 'row' }, ({ rate }) => steer({ maxMegabytesPerSecond: rate }),
      h('input', { name: 'rate', placeholder: 'MB/s, 0 for none', 'aria-label': 'Throttle in MB/s, or 0 for none', inputmode: 'decimal', autocomplete: 'off', required: true, disabled }),
      h('button', { disabled }, 'Throttle')),
    h('button', { disabled, onclick: () => steer({ paused: !job.paused }) }, job.paused ? 'Resume' : 'Pause'),
    h('button', { class: 'caution', disabled, onclick: cancel }, 'Cancel…'));
}
