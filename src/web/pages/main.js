// Chooses the page, and keeps it up to date.
//
// A page has a `title`, a `load` that fetches its data, and a `draw` that makes its elements anew from that. What the
// user types into is in its `frame`, which is drawn once. `rest` is the least time between updates, in seconds.
import {accounts} from './accounts.js';
import {h} from './dom.js';
import {job} from './job.js';
import {overview} from './overview.js';
import {queue} from './queue.js';
import * as server from './server.js';

const PAGES = {
  overview,
  queue,
  job,
  accounts
};
const byId = id => document.getElementById(id);

let me;
let view;
let following;

function report(error) {
  if (error?.status === 401) return askToSignIn('This link no longer works.');
  byId('trouble').hidden = !error;
  byId('trouble').textContent = error instanceof TypeError ? 'The controller does not answer.' : error?.message ?? '';
}

function askToSignIn(why) {
  server.signOut();
  following?.abort();
  me = view = undefined;
  byId('leave').hidden = byId('trouble').hidden = true;
  byId('live').textContent = '';
  byId('main').replaceChildren(h('section.card.alone', h('h1', 'Sign in'),
    h('p', `${why} On the cluster, run this, and open the link that it prints:`), h('pre', 'sluice dashboard')));
}

/** One page as it is shown. Changes that come while it loads or rests make one more update. */
class View {
  constructor(page, place) {
    Object.assign(this, {page, place, body: h('.stack')});
    place.update = () => this.update(true);
    place.report = report;
  }

  async update(isUrgent) {
    this.isStale = true;
    if (isUrgent) this.stopResting?.();
    if (this.isBusy) return;
    for (this.isBusy = true; this.isStale && view === this;) {
      this.isStale = false;
      const began = performance.now();
      await this.page.load(this.place).then(data => this.draw(data), error => view === this && report(error));
      const rest = Math.max(1000 * (this.page.rest ?? 1), 4 * (performance.now() - began));
      await new Promise(resume => setTimeout(this.stopResting = resume, rest));
    }
    this.isBusy = false;
  }

  /** The keyboard's place is kept, and text that is being selected is left alone. */
  draw(data) {
    if (view !== this) return;
    const selection = getSelection();
    if (!selection.isCollapsed && this.body.contains(selection.anchorNode)) return void (this.isStale = true);
    const stops = () => [...this.body.querySelectorAll('a, button')];
    const nameOf = element => element.id || element.href;
    const focused = stops().includes(document.activeElement) && nameOf(document.activeElement);
    const place = stops().indexOf(document.activeElement);
    this.body.replaceChildren(...this.page.draw(data, this.place).filter(Boolean));
    if (focused) (stops().find(stop => nameOf(stop) === focused) ?? stops()[place])?.focus({preventScroll: true});
    report();
  }
}

function follow() {
  following?.abort();
  if (document.hidden || !me) return;
  following = new AbortController();
  server.followChanges(following.signal, () => view?.update(), isLive => {
    byId('live').textContent = isLive ? 'live' : 'reconnecting';
    byId('live').className = isLive ? 'on' : 'off';
  });
}

async function navigate() {
  if (server.takeToken()) me = undefined;
  if (!server.hasToken()) return askToSignIn('');
  if (!me) {
    me = await server.get('me').catch(report);
    if (!me) return;
    byId('cluster').textContent = me.cluster;
    Object.assign(byId('leave'), {hidden: false, textContent: `${me.user} · Sign out`});
    follow();
  }
  const [path, query] = location.hash.slice(2).split('?');
  const [first, subject] = path.split('/');
  const name = Object.hasOwn(PAGES, first) ? first : 'overview';
  const page = PAGES[name];
  const place = {me, subject: decodeURIComponent(subject ?? ''), query: Object.fromEntries(new URLSearchParams(query))};
  const focusedField =
    document.activeElement.form && byId('main').contains(document.activeElement) && document.activeElement.name;
  view = new View(page, place);
  document.title = `${page.title(place)} · ${me.cluster}`;
  for (const tab of document.querySelectorAll('nav a[data-page]'))
    tab.ariaCurrent = tab.dataset.page === name ? 'page' : null;
  byId('main').replaceChildren(page.frame?.(place) ?? '', view.body);
  (byId('main').querySelector('form')?.elements[focusedField] ?? byId('main')).focus({preventScroll: true});
  view.update();
}

function obeyKey(event) {
  if (event.key === 'Escape') return event.target.blur();
  if (event.target.matches('input, select') || event.ctrlKey || event.metaKey || event.altKey) return;
  const target =
    [...document.querySelectorAll('[aria-keyshortcuts]')].find(each => each.ariaKeyShortcuts === event.key);
  if (!target) return;
  event.preventDefault();
  target.matches('input') ? target.focus() : target.click();
}

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = localStorage.theme = theme;
}

setTheme(localStorage.theme);
byId('theme').onclick = () => {
  const isDark = (localStorage.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches && 'dark')) === 'dark';
  setTheme(isDark ? 'light' : 'dark');
};
byId('leave').onclick = () => askToSignIn('You have signed out.');
byId('find').onsubmit = event => {
  event.preventDefault();
  const wanted = event.target.job.value.trim();
  if (wanted) location.hash = `#/job/${encodeURIComponent(wanted)}`;
  event.target.reset();
};
addEventListener('hashchange', navigate);
addEventListener('keydown', obeyKey);
addEventListener('visibilitychange', follow);
setInterval(() => document.hidden || view?.update(), 15000);  // Times run on although nothing happens.
navigate();
