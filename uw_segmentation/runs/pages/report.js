// report.html: the viewer, which enlarges a card's picture or plays its moment, and the pointer on the timeline.
// A "position" is a place on the timeline: seconds into the recording, or a photograph's number where there are no times.
'use strict';

const byId = id => document.getElementById(id);
const page = JSON.parse(byId('data').textContent);
const viewer = byId('viewer'), video = viewer.querySelector('video');
const LEAD_IN_S = 1;
const PATH_UNITS = 1000;

let current = null;     // the card that the keys act on
let lastCard = null;    // the one to return to after a moment on the timeline, which has no card
let playing = false;    // whether the viewer shows the video instead of the picture
let position = 0;       // where playing begins
let sources = [];       // the videos that may show that position; the first is being tried
let path = [];          // [position, x, y, width, height] of the animal being played, in thousandths of the picture

function timeText(seconds) {
  const tenths = Math.round(seconds * 10), two = number => String(Math.floor(number)).padStart(2, '0');
  const rest = `${two(tenths % 600 / 10)}.${tenths % 10}`;
  return tenths < 36000 ? `${Math.floor(tenths / 600)}:${rest}` : `${Math.floor(tenths / 36000)}:${two(tenths / 600 % 60)}:${rest}`;
}

const positionText = at => page.hasTimes ? timeText(at) : `photograph ${Math.floor(at)}`;

/** The row of `rows` between whose entries `value` lies in `column`, blended. Outside them, the nearest. */
function interpolate(rows, column, value) {
  const next = rows.findIndex(row => row[column] > value);
  if (next <= 0) return rows.at(next);
  const before = rows[next - 1], after = rows[next], share = (value - before[column]) / (after[column] - before[column]);
  return before.map((entry, index) => entry + share * (after[index] - entry));
}

const visibleCards = list => [...list.children].filter(card => !card.hidden);

function select(card) {
  current?.classList.remove('current');
  current = card;
  lastCard = card ?? lastCard;
  card?.classList.add('current');
  card?.scrollIntoView({block: 'nearest'});
}

/** The card that lies so many places on in its own list, or the last one in that direction. */
function neighbour(card, places) {
  const cards = visibleCards(card.parentNode);
  return cards[Math.max(0, Math.min(cards.length - 1, cards.indexOf(card) + places))];
}

function goTo(card) {
  if (viewer.hidden) select(card);
  else view(card, playing);
}

function showVerdict() {
  viewer.dataset.verdict = current?.dataset.verdict ?? '';
  viewer.querySelector('.verdict').textContent = current?.querySelector('.verdict').textContent ?? '';
}

/** Open the viewer on a card, or with no card on a position. */
function view(card, play, at = Number(card.dataset.start)) {
  select(card);
  [playing, position] = [play, at];
  viewer.querySelector('h2').textContent = card?.querySelector('b').textContent ?? `At ${positionText(at)}`;
  showVerdict();
  const isAnimal = card?.parentNode.id === 'animals';
  byId('closeup').hidden = !isAnimal || !card.querySelector('img');
  byId('closeup').replaceChildren(...(isAnimal ? card.querySelector('.picture').cloneNode(true).children : []));
  path = JSON.parse(card?.dataset.path ?? '[]');
  sources = page.videos.filter(source => source.start <= at && at < source.end && !source.broken);
  for (const id of ['previous', 'next']) byId(id).hidden = !card;
  byId('toggle').hidden = !card || !sources.length;
  viewer.hidden = false;
  document.body.classList.add('viewing');
  viewer.focus();
  if (play) playFirstSource();
  else showPicture('');
}

function showPicture(remark) {
  video.pause();
  const scene = current && (current.querySelector('template')?.content ?? current).querySelector('.scene');
  byId('still').replaceChildren(...(scene?.cloneNode(true).children ?? []));
  byId('still').hidden = !scene;
  byId('screen').hidden = true;
  byId('toggle').textContent = 'Play';
  const captions = current ? [current, current.querySelector('template')?.content] : [];
  byId('caption').textContent = captions.map(part => part?.querySelector('.moment')?.textContent).filter(Boolean).join('; ');
  byId('remark').textContent = remark;
}

function playFirstSource() {
  const [source] = sources;
  if (!source) return showPicture(page.noVideo);
  [byId('still').hidden, byId('screen').hidden] = [true, false];
  byId('toggle').textContent = 'Picture';
  byId('caption').textContent = byId('remark').textContent = '';
  if (video.getAttribute('src') !== source.url) video.src = source.url;
  else seek();
}

function seek() {
  const [source] = sources;
  if (viewer.hidden || byId('screen').hidden || !video.readyState) return;
  const leadIn = current && page.isFilm ? LEAD_IN_S : 0;
  video.currentTime = interpolate(source.times, 0, position - leadIn)[1];
  if (page.isFilm) video.play().catch(() => {});  // a newer request has taken its place
  else video.pause();
}

video.onerror = () => {
  page.videos.find(source => source.url === video.getAttribute('src')).broken = true;
  sources = sources.filter(source => !source.broken);
  if (playing) playFirstSource();
};
// A video without a width is one of which only the sound can be decoded.
video.onloadedmetadata = () => video.videoWidth ? seek() : video.onerror();

/** Keep the caption and the animal's box in step with the video. */
function follow() {
  const [source] = sources, frame = byId('screen').querySelector('svg'), box = frame.firstElementChild;
  if (!source || byId('screen').hidden || !video.videoWidth) return;
  const [at] = interpolate(source.times, 1, video.currentTime);
  const file = page.files.findLast(file => file.start <= at);
  const inFile = file ? ` · ${file.name}${file.zero ? ` at ${timeText(at - file.zero)}` : ''}` : '';
  byId('caption').textContent = positionText(at) + inFile;
  const isInView = source.isUpright && path.length && path[0][0] <= at && at <= path.at(-1)[0];
  box.style.display = isInView ? '' : 'none';
  if (!isInView) return;
  const [, ...sides] = interpolate(path, 0, at), size = [video.videoWidth, video.videoHeight];
  frame.setAttribute('viewBox', `0 0 ${size.join(' ')}`);
  ['x', 'y', 'width', 'height'].forEach((name, index) => box.setAttribute(name, sides[index] * size[index % 2] / PATH_UNITS));
}

video.ontimeupdate = follow;
video.onplay = function everyFrame() {
  follow();
  if (!video.paused) requestAnimationFrame(everyFrame);
};

function closeViewer() {
  video.pause();
  viewer.hidden = true;
  document.body.classList.remove('viewing');
  current = lastCard;
  current?.classList.add('current');
  playing = false;
}

/** Play a position. Where no video shows it, the picture of the nearest event stands in. */
function viewPosition(at) {
  const distance = card => Math.max(card.dataset.start - at, at - card.dataset.end, 0);
  const nearest = [...byId('events').children].sort((a, b) => distance(a) - distance(b))[0];
  const canPlay = page.videos.some(source => source.start <= at && at < source.end && !source.broken);
  view(canPlay ? null : nearest ?? null, true, at);
}

function pointedPosition(event, plot) {
  const {left, width} = plot.getBoundingClientRect(), share = Math.max(0, Math.min(1, (event.clientX - left) / width));
  return [Number(plot.dataset.start) + share * (plot.dataset.end - plot.dataset.start), share];
}

document.addEventListener('pointermove', event => {
  const plot = event.target.closest?.('.plot'), pointer = byId('pointer');
  pointer.hidden = !plot;
  if (!plot) return;
  const [at, share] = pointedPosition(event, plot);
  pointer.style.cssText = `left: ${100 * share}%; --share: ${share}`;
  pointer.firstElementChild.textContent = positionText(at);
});

document.addEventListener('click', event => {
  const within = selector => event.target.closest(selector), card = within('.card');
  if (card) view(card, Boolean(within('.play')) || (card.parentNode.id === 'events' && page.isFilm && !within('.enlarge')));
  else if (within('.plot')) viewPosition(pointedPosition(event, within('.plot'))[0]);
  else if (within('[data-at]')) viewPosition(Number(within('[data-at]').dataset.at));
});

/** What each key does. review.js adds its own. */
const keys = {
  ArrowLeft: () => goTo(neighbour(current, -1)),
  ArrowRight: () => goTo(neighbour(current, 1)),
  Enter: () => viewer.hidden ? view(current, false) : closeViewer(),
  ' ': () => view(current, viewer.hidden || !playing),
};
byId('previous').onclick = keys.ArrowLeft;
byId('next').onclick = keys.ArrowRight;
byId('toggle').onclick = keys[' '];
byId('close').onclick = closeViewer;

document.addEventListener('keydown', event => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const pressesControl = ['Enter', ' '].includes(key) && event.target.closest('a, button, summary');
  if (event.ctrlKey || event.metaKey || event.altKey || pressesControl || event.target.closest('input, select')) return;
  if (key === 'Escape') closeViewer();
  else if (current && keys[key] && (page.review || !viewer.hidden)) {
    event.preventDefault();
    keys[key](event);
  }
});

byId('filter')?.addEventListener('change', event => {
  const [name, wanted] = JSON.parse(event.target.value);
  for (const card of byId('animals').children) card.hidden = Boolean(name) && card.dataset[name] !== wanted;
  event.target.blur();
  if (page.review) select(visibleCards(byId('animals'))[0] ?? current);
});

addEventListener('beforeprint', () => {
  document.querySelector('details').open = true;
  for (const image of document.images) image.loading = 'eager';
});

// index.html links to an event by its position, since reviewing changes the events' numbers.
function followLink() {
  const at = location.hash.match(/^#at=([\d.]+)$/)?.[1];
  const card = at && [...byId('events').children].find(card => card.dataset.start <= Number(at) && Number(at) < card.dataset.end);
  if (card) view(card, page.isFilm);
  else if (at) viewPosition(Number(at));
}
addEventListener('hashchange', followLink);
addEventListener('DOMContentLoaded', followLink);
