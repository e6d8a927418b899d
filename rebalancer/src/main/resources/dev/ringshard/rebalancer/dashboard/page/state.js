// All that the page shows. Every change goes through update(), which draws the page again.

export const state = {
  settings: null,
  /** Why a feed has no fresh data, and why an action failed, by the name of either. */
  problems: {},
  busy: {},
  keyList: 'hottest',
  placement: '',
};

let draw;
let scheduled = false;

export function onUpdate(listener) {
  draw = listener;
}

export function update(changes) {
  Object.assign(state, changes);
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    draw();
  });
}

export function setProblem(name, message) {
  update({ problems: { ...state.problems, [name]: message } });
}

/** Runs what the user asked for, one at a time for each name, and keeps its failure for the page to show. */
export async function act(name, work) {
  if (state.busy[name]) return;
  update({ busy: { ...state.busy, [name]: true } });
  setProblem(name, null);
  try {
    await work();
  } catch (failure) {
    setProblem(name, failure.message);
  }
  update({ busy: { ...state.busy, [name]: false } });
}
