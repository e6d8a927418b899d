// The running job, or else the form that previews and starts one.

import { whyNotWritable } from './access.js';
import { write } from './api.js';
import { h } from './dom.js';
import { change, refresh } from './feeds.js';
import { outcomeOf, runningJob } from './job-view.js';
import { planView, withPieces } from './plan-view.js';
import { act, state, update } from './state.js';
import { badge, card, empty, fed, field, form, given, notice, problem } from './widgets.js';

/** The settings that a placement has, with an example of each. */
const SETTINGS = {
  hashed: { vnodes: '256' },
  'bounded-load': { epsilon: '0.05', by: 'bytes or traffic' },
  slots: { slots: 'optional' },
};

export function rebalancePanel() {
  const running = state.job && !state.job.endedAt;
  const locked = whyNotWritable('rebalance');
  return card('rebalance', running ? `Job ${state.job.id}` : 'Rebalance', running && badge(state.job.state),
    fed('job', state.job, (job) => [notice(locked), running ? runningJob(job, !!locked) : planning(!!locked)]));
}

function planning(locked) {
  const plan = state.plan?.cluster === clusterNow() ? state.plan : null;
  const oninput = (event) => update({ plan: null, edits: (state.edits ?? 0) + 1, placement: event.currentTarget.elements.placement.value });
  return h('div', { id: 'planning', class: 'stack' },
    form({ id: 'options', class: 'row wrap', oninput }, preview,
      h('label', {}, h('span', {}, 'Placement'), h('select', { name: 'placement', disabled: locked },
        ['', ...state.settings.placements].map((name) => h('option', { value: name, selected: name === state.placement }, name || 'As last time')))),
      h('div', { class: 'contents', id: `settings-${state.placement}` },
        Object.entries(SETTINGS[state.placement] ?? {}).map(([name, placeholder]) => field(name, { name, placeholder }))),
      field('Throttle, MB/s', { name: 'maxMegabytesPerSecond', placeholder: 'None', inputmode: 'decimal', disabled: locked }),
      h('button', { class: plan ? null : 'primary', disabled: locked || state.busy.plan }, state.busy.plan ? 'Planning…' : 'Preview plan')),
    problem(state.problems.plan),
    plan ? planView(plan, start) : [empty(invitation()), state.job && outcomeOf(state.job)]);
}

/** A plan holds only for the ring, the shards and the options that it was made for. */
const clusterNow = () => JSON.stringify([state.edits, state.ring?.version, state.ring?.shards.map((shard) => [shard.name, shard.weight, shard.state === 'LEAVING'])]);

function invitation() {
  const waiting = (state.ring?.shards ?? []).filter((shard) => shard.state !== 'ACTIVE');
  const changes = waiting.slice(0, 5).map((shard) => `${shard.name} is ${shard.state.toLowerCase()}`).join(', ');
  return `${changes ? `${changes}.` : 'No job is running.'} Preview the plan to see what a rebalance would move.`;
}

function preview(typed) {
  const options = given(typed);
  update({ plan: null });
  return act('plan', async () => {
    await refresh('ring');
    const cluster = clusterNow();
    const plan = await write('POST', 'rebalance', '', { ...options, dryRun: true, ranges: true });
    update({ plan: withPieces({ ...plan, options, cluster }, state.ring) });
  });
}

/** A job makes its own plan, so it starts only if no one has changed the shards since the preview. */
function start(plan) {
  return act('plan', async () => {
    await refresh('ring');
    if (plan.cluster !== clusterNow()) throw new Error('The shards have changed since the preview. Preview the plan again.');
    await change('POST', 'rebalance', '', plan.options);
  });
}
