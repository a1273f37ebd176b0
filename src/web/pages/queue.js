// The queue, with the user's own jobs first.
import {badge, bar, card, h, link, nothing, table} from './dom.js';
import {get} from './server.js';
import {duration, moment, plural} from './words.js';

const STATES = {
  '': 'Any',
  'R': 'Running',
  'PD': 'Waiting'
};
const FIELDS = {
  user: 'User',
  partition: 'Partition',
  account: 'Account',
  name: 'Job name'
};

function time(job) {
  if (job.state === 'PENDING') return h('span.muted', job.limit ? `asks ${duration(job.limit)}` : 'no limit');
  const isLimited = job.limit && job.state === 'RUNNING';
  return h('.timed', h('span', duration(job.elapsed)),
    isLimited && bar(`of ${duration(job.limit)}`, [job.elapsed / job.limit, 'used']));
}

function whereOrWhy(job) {
  if (job.state !== 'PENDING') return job.nodes;
  return h('span.muted', job.reason, job.start && ` · starts about ${moment(job.start)}`);
}

function shape({node_count: nodes, cpus, gpus}) {
  const parts = [nodes > 1 && plural(nodes, 'node'), plural(cpus, 'CPU'), gpus && plural(gpus, 'GPU')];
  return parts.filter(Boolean).join(', ');
}

const COLUMNS = [
  ['Job', job => h('a', {href: link(`job/${encodeURIComponent(job.link)}`)}, job.job), 'cut'],
  ['Name', job => h('span', {title: job.name}, job.name), 'cut'],
  ['User', job => job.user, 'cut.minor'],
  ['Partition', job => job.partition, 'cut.minor'],
  ['State', job => badge(job.state)],
  ['Size', shape, 'cut.minor'],
  ['Time', time, 'minor'],
  ['Nodes or reason', whereOrWhy, 'cut.minor'],
];
const jobTable = jobs => h('.jobs', table(COLUMNS, jobs));

/** `bookmark` is the parameter that says where this list has got to. */
function section(title, {jobs, next}, bookmark, query) {
  const turn = (text, after) =>
    h('a.button', {id: `${bookmark} ${text}`, href: link('queue', {...query, [bookmark]: after})}, text);
  return card(title, jobs.length ? jobTable(jobs) : nothing('None.'),
    h('.pager', query[bookmark] && turn('First', ''), next && turn('Next', next)));
}

function filters({query}) {
  const apply = event => {
    event.preventDefault();
    location.hash =
      link('queue', Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()])));
  };
  const states =
    Object.entries(STATES).map(([value, text]) => h('option', {value, selected: value === (query.state ?? '')}, text));
  const fields = Object.entries(FIELDS).map(
    ([name, text]) => h('label', text, h('input', {name, value: query[name], autocapitalize: 'off'})));
  const form = h('form.filters', {onsubmit: apply}, h('h1.unseen', 'Queue'),
    h('label', 'State', h('select', {name: 'state', onchange: apply}, states)), fields, h('button.primary', 'Filter'),
    Object.keys(query).length > 0 && h('a.button', {href: link('queue')}, 'Clear'));
  return form;
}

export const queue = {
  title: () => 'Queue',
  frame: filters,
  load({me, query}) {
    const {state, user, partition, account, name} = query;
    const chosen = {state, partition, account, name};
    const isPlain = !Object.values(query).some(Boolean);
    return Promise.all([
      !user && !query.after && get('queue', {...chosen, user: me.user, after: query.mine}),
      get('queue', {...chosen, user, after: query.after}),
      isPlain && get('queue', {state: 'ended'}),
    ]);
  },
  draw([mine, all, ended], {query}) {
    return [
      mine && section('My jobs', mine, 'mine', query),
      ended && ended.jobs.length > 0 && card('Mine that ended lately', jobTable(ended.jobs)),
      section(query.user ? `Jobs of ${query.user}` : 'All jobs', all, 'after', query),
    ];
  },
};
