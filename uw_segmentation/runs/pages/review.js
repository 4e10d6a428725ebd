// A report under `uw-seg review`: keys give verdicts and labels, and each goes to the server at once.
// A card changes only when the server has answered that its verdict is on disk. The selection moves on without waiting.
'use strict';

// Counting a long dive anew takes a while, so it waits for a pause that is so many times as long as it last took.
const RECOUNT_PAUSES = 10, SHORTEST_PAUSE_MS = 300, LONGEST_PAUSE_MS = 3000;
const LABEL_KEYS = 9;
const labelField = byId('label');
const allCards = [...document.querySelectorAll('#animals > .card'), ...document.querySelectorAll('#events > .card')];
const labels = page.review.labels;
const mainList = allCards[0]?.parentNode;  // the animals, or the events of a run without tracks
const done = [];  // the card of each verdict, and its id once it is stored, for undoing
const unsaved = new Map();  // the cards whose last verdict was not stored, with the reason
let sending = Promise.resolve(), unanswered = 0, recountTimer, recountMs = 0;

const tracksOf = card => card.tracks ??= JSON.parse(card.dataset.tracks);
const subjectOf = card => ({
  on: card.parentNode.id === 'animals' ? 'animal' : 'event',
  tracks: tracksOf(card),
  span: JSON.parse(card.dataset.span ?? 'null'),
});

/** The card and all that share an animal with it, whose verdicts may change with its own. */
function related(card) {
  const tracks = new Set(tracksOf(card));
  return allCards.filter(other => other === card || tracksOf(other).some(track => tracks.has(track)));
}

/** Requests go one at a time, so that the file has them in the order of the keys. `content` is asked in its turn. */
function send(card, content, onStored) {
  unanswered++;
  clearTimeout(recountTimer);
  showProgress();
  sending = sending.then(async () => {
    const cards = related(card);
    try {
      const response = await fetch('verdicts', {
        method: 'POST',
        headers: {'Content-Type': 'application/json'},
        body: JSON.stringify({run: page.review.run, ...content(), report: cards.map(subjectOf)}),
      });
      if (!response.ok) throw new Error(await response.text());
      const answer = await response.json();
      cards.forEach((other, index) => mark(other, answer.verdicts[index]));
      unsaved.delete(card);
      onStored?.(answer);
    } catch (error) {
      unsaved.set(card, error instanceof TypeError ? 'uw-seg review is no longer running.' : error.message);
    }
    unanswered--;
    showProgress();
    if (!unanswered) recountTimer = setTimeout(recount, Math.min(LONGEST_PAUSE_MS, SHORTEST_PAUSE_MS + RECOUNT_PAUSES * recountMs));
  });
}

function mark(card, {state, label}) {
  Object.assign(card.dataset, {verdict: state, label});
  card.querySelector('.verdict').textContent = [{kept: '✓ kept', rejected: '✕ rejected'}[state], label].filter(Boolean).join(' · ');
  if (card === current) showVerdict();
  if (card.parentNode.id !== 'animals') return;
  for (const box of document.querySelectorAll(`rect[data-track="${tracksOf(card)[0]}"]`)) box.classList.toggle('rejected', state === 'rejected');
}

async function recount() {
  const started = performance.now(), response = await fetch('counts').catch(() => null);
  recountMs = performance.now() - started;
  if (!response?.ok) return;
  const counts = await response.text(), topOfCards = () => mainList.getBoundingClientRect().top, before = topOfCards();
  byId('counts').innerHTML = counts;  // the server has escaped it, like the page itself
  scrollBy(0, topOfCards() - before);  // a new row in its tables must not move the cards
}

function judge(verdict, label) {
  const card = current, step = {card, id: ''};
  done.push(step);
  send(card, () => ({...subjectOf(card), verdict, label}), answer => {
    step.id = answer.id;
    if (answer.label) learn(answer.label);
  });
  if (verdict) goTo(neighbour(card, 1));
}

function undo() {
  const step = done.pop();
  if (!step) return;
  send(step.card, () => ({undo: step.id}));
  goTo(step.card);
}

function showProgress() {
  const cards = [...mainList?.children ?? []], reviewed = cards.filter(card => card.dataset.verdict).length;
  const saving = unanswered ? 'saving…' : unsaved.size ? '' : 'all saved';
  const onward = page.review.inBatch && reviewed === cards.length && 'N goes on to the next recording';
  byId('tally').textContent = [`${reviewed} of ${cards.length} reviewed`, saving, onward].filter(Boolean).join(' · ');
  const names = [...unsaved.keys()].map(card => card.querySelector('b').textContent);
  byId('failure').textContent = names.length ? `NOT SAVED: ${names.join(', ')}. ${[...unsaved.values()].at(-1)}` : '';
}

function learn(label) {
  if (label && !labels.includes(label)) labels.push(label);
  byId('known-labels').replaceChildren(...labels.map(known => new Option(known)));
  byId('labels').replaceChildren(...labels.slice(0, LABEL_KEYS).map((known, index) => {
    const button = Object.assign(document.createElement('button'), {className: 'plain'});
    button.dataset.key = index + 1;
    button.append(Object.assign(document.createElement('kbd'), {textContent: index + 1}), known);
    keys[index + 1] = once(() => judge('kept', known));
    return button;
  }));
}

/** A key that is held down must not judge animals that nobody has seen. */
const once = action => event => { if (!event?.repeat) action(); };

async function nextUnreviewed() {
  await sending;
  const cards = [...mainList?.children ?? []], place = cards.indexOf(current);
  const card = [...cards.slice(place + 1), ...cards.slice(0, place + 1)].find(card => !card.dataset.verdict);
  if (!card && !page.review.inBatch) return;
  if (!card) return location.assign(`next${viewer.hidden ? '' : '#enlarged'}`);
  card.hidden = false;
  goTo(card);
}

const cardsInARow = () => viewer.hidden ? getComputedStyle(current.parentNode).gridTemplateColumns.split(' ').length : 1;

Object.assign(keys, {
  k: once(() => judge('kept')),
  x: once(() => judge('rejected')),
  c: once(() => judge('', '')),
  l: () => {
    labelField.value = current.parentNode === mainList ? current.dataset.label : '';
    labelField.focus();
    labelField.select();
  },
  u: once(undo),
  n: nextUnreviewed,
  e: () => goTo(related(current).find(card => card.parentNode !== current.parentNode) ?? current),
  ArrowUp: () => goTo(neighbour(current, -cardsInARow())),
  ArrowDown: () => goTo(neighbour(current, cardsInARow())),
});

labelField.onkeydown = event => {
  if (event.isComposing || !['Enter', 'Escape'].includes(event.key)) return;
  if (event.key === 'Enter' && current) judge('kept', labelField.value);
  labelField.value = '';
  labelField.blur();
};

byId('bar').onclick = event => {
  const button = event.target.closest('[data-key]');
  button?.blur();
  if (button && (current || button.dataset.key === 'n')) keys[button.dataset.key]();
};

addEventListener('beforeunload', event => { if (unanswered || unsaved.size) event.preventDefault(); });
new ResizeObserver(() => document.body.style.setProperty('--bar-height', `${byId('bar').offsetHeight}px`)).observe(byId('bar'));

document.body.classList.add('reviewing');
learn('');
showProgress();
if (allCards.length) {
  const first = allCards.find(card => !card.dataset.verdict) ?? allCards[0];
  if (location.hash === '#enlarged') view(first, false);
  else select(first);
} else addEventListener('keydown', event => { if (event.key === 'n') nextUnreviewed(); });
