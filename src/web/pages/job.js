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

function timeline(job) {
  const waitedUntil = job.has_started ? job.start : job.has_ended ? job.end : job.now;
  const ranUntil = job.has_ended ? job.end : job.now;
  const ahead = job.has_ended ? 0 : Math.max((job.has_started ? job.end : job.start) - job.now, 0);
  const whole = Math.max(ranUntil - job.submitted + ahead, 1);
  const waited = waitedUntil - job.submitted;
  const mark = (text, time, isPast, note) =>
    time && h(isPast ? 'li.past' : 'li', h('strong', text), h('span', moment(time)), h('span.muted', note));
  const marks = h('ol.marks', mark('Submitted', job.submitted, true),
    job.eligible > job.submitted && mark('Eligible', job.eligible, job.eligible <= job.now),
    job.has_started ?
      mark('Started', job.start, true, `after ${duration(waited)}`) :
      !job.has_ended && mark('Expected to start', job.start, false, `in ${duration(job.start - job.now)}`),
    job.has_ended ? mark('Ended', job.end, true, job.has_started && `ran for ${duration(job.elapsed)}`) :
                    job.has_started && mark('Time limit', job.end, false, `in ${duration(job.end - job.now)}`));
  return card('Timeline',
    bar(`Waited ${duration(waited)}, ran ${duration(job.elapsed)}`, [waited / whole, 'waiting'],
      [(ranUntil - waitedUntil) / whole, 'used']),
    marks);
}

function steps(job) {
  const length = step => (step.end ?? job.now) - step.start;
  const whole = Math.max((job.has_ended ? job.end : job.now) - job.start, 1);
  const span = step => bar(
    duration(length(step)), [(step.start - job.start) / whole, 'free'], [Math.max(length(step) / whole, 0.01), 'used']);
  return job.steps.length > 0 &&
    card('Steps',
      table(
        [
          ['Step', step => step.step],
          ['Name', step => step.name, 'cut'],
          ['State', step => [badge(step.state), step.exit_code > 0 && ` exit ${step.exit_code}`]],
          ['When', span, 'wide.minor'],
          ['Time', step => duration(length(step)), 'number'],
          ['Memory', step => step.peak_bytes ? size(step.peak_bytes) : '', 'number.minor'],
        ],
        job.steps));
}

function efficiency({efficiency: used, has_ended: hasEnded}) {
  if (!used) return !hasEnded && card('Efficiency', nothing('It is known once the job has ended.'));
  const parts =
    Object.entries({'CPUs': used.cpu, 'Memory': used.memory, 'GPUs': used.gpu, 'Time limit': used.time}).filter(([,
      part]) => part != null);
  const items = parts.map(([name, part]) => h('li', h('.spread', h('strong', name), `${percent(part)} used`),
                            bar(percent(part), [part, part < 0.25 ? 'waiting' : 'used'])));
  return card('Efficiency', h('ul.items', items),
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
  draw:
    (data, place) => [h('.spread.heading', h('h1', h('span.muted', data.job), ' ', data.name, ' ', badge(data.state)),
                        actions(data, place)),
      h('.columns', h('.stack', why(data), timeline(data), steps(data)), h('.stack', facts(data), efficiency(data))),
],
};
