// Keeps the state fresh while the page is visible. What is large is read again only when something small says that it changed.

import { read, write } from './api.js';
import { assignColours } from './colours.js';
import { byName } from './format.js';
import { setProblem, state, update } from './state.js';

const sorted = (shards) => shards.sort((a, b) => byName(a.name, b.name));

const feeds = {
  routers: {
    seconds: 1,
    load: () => read('ring', '?show=routers'),
    keep({ version, routers }) {
      if (state.version !== undefined && version !== state.version) refresh('ring', 'shards');
      update({ version, routers });
    },
  },
  ring: {
    seconds: 15,
    load: () => read('ring'),
    keep(ring) {
      assignColours(sorted(ring.shards));
      update({ ring });
    },
  },
  shards: {
    seconds: 5,
    load: () => read('shards'),
    keep(shards) {
      assignColours(sorted(shards));
      update({ shards });
    },
  },
  job: {
    seconds: 1,
    async load() {
      const [job = null] = await read('rebalance', '?limit=1');
      const known = !job || job.endedAt || state.jobWithRanges?.id === job.id;
      return { job, jobWithRanges: known ? state.jobWithRanges : await read('rebalance', `/${job.id}?ranges=true`) };
    },
    keep({ job, jobWithRanges }) {
      const changed = job?.id !== state.job?.id || job?.endedAt !== state.job?.endedAt;
      if (state.job !== undefined && changed) refresh('jobs', 'ring', 'shards');
      update({ job, jobWithRanges });
    },
  },
  jobs: { seconds: 60, load: () => read('rebalance'), keep: (jobs) => update({ jobs }) },
  keys: {
    // Finding the largest keys reads every shard's tables, so it is done only on request.
    get seconds() {
      return state.keyList === 'largest' ? Infinity : 10;
    },
    load: async (list = state.keyList) => ({ list, answer: await read('keys', `/${list}`) }),
    keep: (keys) => update({ keys }),
  },
};

export function start() {
  refresh(...Object.keys(feeds));
  setInterval(() => document.hidden || refresh(...Object.keys(feeds).filter(isDue)), 250);
}

function isDue(name) {
  const { loading, denied, loadedAt, seconds } = feeds[name];
  // Asking again after a denial would bring up the browser's login box every second.
  return !loading && !denied && performance.now() - loadedAt >= 1000 * (state.problems[name] ? Math.min(seconds, 5) : seconds);
}

export function refresh(...names) {
  return Promise.all(names.map(load));
}

async function load(name) {
  const feed = feeds[name];
  const loading = (feed.loading = feed.load().then((data) => ({ data }), (failure) => ({ failure })));
  const { data, failure } = await loading;
  if (feed.loading !== loading) return; // A newer request has overtaken this one.
  Object.assign(feed, { loading: null, loadedAt: performance.now(), denied: failure?.denied, offline: failure?.offline });
  if (!failure) feed.keep(data);
  setProblem(name, failure?.message);
  update({ offline: Object.values(feeds).some((each) => each.offline) });
}

/** Makes a change, which outdates any plan, and shows its effect. */
export async function change(method, id, rest, fields) {
  await write(method, id, rest, fields);
  update({ plan: null });
  await (id === 'shards' ? refresh('ring', 'shards') : refresh('job'));
}
