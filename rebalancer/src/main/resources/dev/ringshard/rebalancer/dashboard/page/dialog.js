// Asks before a change, and stays open with the reason if the change fails. With nothing to run, it only shows.

import { h } from './dom.js';
import { form, given, problem } from './widgets.js';

export function ask({ title, text, fields = [], confirm, danger, run }) {
  const outcome = h('div', {});
  const button = h('button', { class: danger ? 'danger' : 'primary' }, confirm);
  const submit = async (typed) => {
    button.disabled = true;
    try {
      await run(given(typed));
      dialog.close();
    } catch (failure) {
      outcome.replaceChildren(problem(failure.message));
    }
    button.disabled = false;
  };
  const dialog = h('dialog', { 'aria-label': title, onclose: () => dialog.remove() },
    form({}, submit, h('h2', {}, title), h('p', {}, text), fields, outcome,
      h('div', { class: 'row end' }, h('button', { type: 'button', onclick: () => dialog.close() }, run ? 'Back' : 'Close'), run && button)));
  document.body.append(dialog);
  dialog.showModal();
}
