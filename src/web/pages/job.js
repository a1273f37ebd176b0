// One job: why it waits, its timeline, its steps, how well it used what it had, and what can be done to it.
import {badge, bar, card, h, link, nothing, table} from './dom.js';
import {actOnJob, get} from './server.js';
import {count, duration, moment, percent, size} from './words.js';

function actions(job, place) {
  const act = (method, body) => actOnJob(place.subject, method, body).then(place.update, error => alert(error.message));
  const cancel = () => confirm(`Cancel job ${place.subject}?`) && act('DELETE');
  const isOver = job.has_ended && !job.members.PENDING && !job.members.RUNNING;
  return h('.actions',
    job.state === 'PENDING' &&
      h('button', {id: 'hold', onclick: () => act('POST', {hold: !job.held})}, job.held ? 'Release' : 'Hold'),
    !isOver && h('button.danger', {id: 'cancel', onclick: cancel}, 'Cancel job'));
}

function marks(job, waited) {
  const mark = (text, time, note) =>
    time && h(time <= job.now ? 'li.past' : 'li', h('strong', text), h('span', moment(time)), h('span.muted', note));
  const coming = (text, time) => mark(text, time, `in ${duration(time - job.now)}`);
  return h('ol.marks', [
    mark('Submitted', job.submitted),
    job.eligible > job.submitted && mark('Eligible', job.eligible),
    job.has_started && mark('Started', job.start, `after ${duration(waited)}`),
    job.has_ended && mark('Ended', job.end, job.has_started && `ran for ${duration(job.elapsed)}`),
    !job.has_ended && (job.has_started ? coming('Time limit', job.end) : coming('Expected to start', job.start)),
  ]);
}

function timeline(job) {
  const ranUntil = job.has_ended ? job.end : job.now;
  const waited = (job.has_started ? job.start : ranUntil) - job.submitted;
  const ran = job.has_started ? ranUntil - job.start : 0;
  const ahead = job.has_ended ? 0 : Math.max((job.has_started ? job.end : job.start) - job.now, 0);
  const whole = Math.max(waited + ran + ahead, 1);
  const label = `Waited ${duration(waited)}, ran ${duration(job.elapsed)}`;
  return card('Timeline', bar(label, [waited / whole, 'waiting'], [ran / whole, 'used']), marks(job, waited));
}

function steps(job) {
  const length = step => (step.end ?? job.now) - step.start;
  const whole = Math.max((job.has_ended ? job.end : job.now) - job.start, 1);
  const span = step => bar(
    duration(length(step)), [(step.start - job.start) / whole, 'free'], [Math.max(length(step) / whole, 0.01), 'used']);
  const columns = [
    ['Step', step => step.step],
    ['Name', step => step.name, 'cut'],
    ['State', step => [badge(step.state), step.exit_code > 0 && ` exit ${step.exit_code}`]],
    ['When', span, 'wide.minor'],
    ['Time', step => duration(length(step)), 'number'],
    ['Memory', step => step.peak_bytes ? size(step.peak_bytes) : '', 'number.minor'],
  ];
  return job.steps.length > 0 && card('Steps', table(columns, job.steps));
}

function partUsed(name, part) {
  const used = bar(percent(part), [part, part < 0.25 ? 'waiting' : 'used']);
  return part != null && h('li', h('.spread', h('strong', name), `${percent(part)} used`), used);
}

function efficiency({efficiency: used, has_ended: hasEnded}) {
  if (!used) return !hasEnded && card('Efficiency', nothing('It is known once the job has ended.'));
  const parts = {'CPUs': used.cpu, 'Memory': used.memory, 'GPUs': used.gpu, 'Time limit': used.time};
  return card('Efficiency', h('ul.items', Object.entries(parts).map(each => partUsed(...each))),
    used.fitting && h('p.muted', 'Next time it could ask for ', h('code', used.fitting)));
}

function facts(job) {
  const all = {
    'User': h('a', {href: link('queue', {user: job.user})}, job.user),
    'Account': job.account && h('a', {href: link('accounts', {within: job.account})}, job.account),
    'Partition': job.partition,
    'QoS': job.qos,
    'Resources': job.tres.replaceAll(',', ', '),
    'Time limit': job.limit ? duration(job.limit) : 'none',
    'Nodes': job.nodes,
    'Priority': job.state === 'PENDING' && count(job.priority),
    'Restarts': job.restarts,
    'Folder': job.folder,
    'Output': job.output,
    'Comment': job.comment,
  };
  return card('Details',
    h('dl', Object.entries(all).filter(([, value]) => value).map(([name, value]) => [h('dt', name), h('dd', value)])));
}

function why(job) {
  const members = Object.entries(job.members).map(([state, number]) => h('li', badge(state), count(number)));
  const title = job.state === 'PENDING' ? 'Why it waits' : job.has_ended ? 'How it ended' : 'How it stands';
  return card(title, members.length > 0 && h('ul.legend', members), job.why.map(sentence => h('p.sentence', sentence)));
}

export const job = {
  title: ({subject}) => `Job ${subject}`,
  load: ({subject}) => get(`job/${encodeURIComponent(subject)}`),
  draw(data, place) {
    const title = h('h1', h('span.muted', data.job), ' ', data.name, ' ', badge(data.state));
    return [
      h('.spread.heading', title, actions(data, place)),
      h('.columns', h('.stack', why(data), timeline(data), steps(data)), h('.stack', facts(data), efficiency(data))),
    ];
  },
};
