// The cluster at a glance.
import {badge, bar, card, h, link, nothing, table} from './dom.js';
import {get} from './server.js';
import {count, duration, moment, percent, plural, size} from './words.js';

function stockBar({total, used, free}) {
  const out = total - used - free;
  return bar(`${percent(used / total || 0)} in use, ${percent(out / total || 0)} out of service`,
    [used / total, 'used'], [free / total, 'free'], [out / total, 'out']);
}

const figure = (title, value, ...rest) => h('section.card.figure', h('h2', title), h('strong', value), rest);

function stockFigure(title, stock, words = count) {
  const free = h('span.muted', `${words(stock.free)} free of ${words(stock.total)}`);
  return figure(title, percent(stock.used / stock.total || 0), stockBar(stock), free);
}

function figures({jobs, cpus, megabytes, gpus}) {
  const sum = key => Object.values(gpus).reduce((total, stock) => total + stock[key], 0);
  return h('.figures',
    figure('Running', count(jobs.running), h('a', {href: link('queue', {state: 'R'})}, 'See these jobs')),
    figure('Waiting', count(jobs.waiting), h('span.muted', `${count(jobs.blocked)} held or dependent`)),
    stockFigure('CPUs in use', cpus), stockFigure('Memory in use', megabytes, amount => size(amount * 2 ** 20)),
    sum('total') > 0 && stockFigure('GPUs in use', {total: sum('total'), used: sum('used'), free: sum('free')}));
}

function square({name, state, used, cpus, gres}) {
  const title = [name, state, `${used} of ${cpus} CPUs`, gres].filter(Boolean).join(' · ');
  return h(`i.${state}`, {title, style: {'--load': `${100 * used / cpus}%`}});
}

function density(squares) {
  if (squares > 400) return 'dense';
  return squares > 60 ? 'medium' : 'sparse';
}

function nodeMap({map, nodes}, query) {
  const caption =
    h('p.muted.caption', 'A square is a node, filled as far as its CPUs are in use. Point at one for its name.');
  const attributes = {
    'role': 'img',
    'aria-label': `A map of ${plural(map.nodes.length, 'node')}`,
    'onpointerover': event => event.target.title && (caption.textContent = event.target.title),
  };
  const grid = h(`.map.${density(map.nodes.length)}`, attributes, map.nodes.map(square));
  const legend = Object.entries(nodes).map(([state, number]) => h('li', h(`i.${state}`), `${count(number)} ${state}`));
  const turn = (text, page) =>
    page >= 0 && page < map.pages && h('a.button', {id: text, href: link('', {...query, page})}, text);
  const pager = h('.pager', [
    query.partition && h('a.button', {href: link('')}, 'All partitions'),
    turn('Previous', map.page - 1),
    map.pages > 1 && h('span.muted', `Page ${map.page + 1} of ${map.pages}`),
    turn('Next', map.page + 1),
  ]);
  return card(query.partition ? `Nodes of ${query.partition}` : 'Nodes', h('ul.legend', legend), grid, caption, pager);
}

function partitions(rows) {
  const jobs = (row, state, number) =>
    number ? h('a', {href: link('queue', {partition: row.name, state})}, count(number)) : '0';
  const name = row => [h('a', {href: link('', {partition: row.name})}, row.name),
    row.default && h('span.muted', ' default'), row.state !== 'up' && [' ', badge(row.state)]];
  const columns = [
    ['Partition', name],
    ['Nodes', row => count(row.nodes), 'number.minor'],
    ['CPUs in use', row => stockBar(row.cpus), 'wide'],
    ['Running', row => jobs(row, 'R', row.jobs.running), 'number'],
    ['Waiting', row => jobs(row, 'PD', row.jobs.waiting), 'number'],
  ];
  return card('Queue by partition', table(columns, rows));
}

const item = (title, aside, ...rest) => h('li', h('.spread', h('strong', title), aside), rest);

function freeGpus(gpus) {
  const free = stock => h('span', h('b', count(stock.free)), ` of ${count(stock.total)} free`);
  const items = Object.entries(gpus).map(([type, stock]) => item(type, free(stock), stockBar(stock)));
  return items.length > 0 && card('Free GPUs', h('ul.items', items));
}

function reservation({name, maintenance, active, from, until, nodes}) {
  const when = active ? `Now, until ${moment(until)}` : `${moment(from)}, for ${duration(until - from)}`;
  const about = h('span.muted', `${when} · ${plural(nodes, 'node')}`);
  return item(name, badge(maintenance ? 'maintenance' : 'reserved'), about);
}

const reservations = all =>
  card('Reservations and maintenance', all.length ? h('ul.items', all.map(reservation)) : nothing('None is planned.'));

function outOfService({out_of_service: shown, nodes}) {
  const items = shown.map(node => item(node.name, badge(node.state), h('span.muted', node.reason)));
  const more = nodes.down + nodes.drained - shown.length;
  return shown.length > 0 &&
    card('Out of service', h('ul.items', items), more > 0 && nothing(`And ${count(more)} more: see sinfo -R.`));
}

export const overview = {
  title: () => 'Cluster',
  rest: 2,
  load: ({query}) => get('overview', {partition: query.partition, page: query.page}),
  draw(data, {query}) {
    const main = h('.stack', nodeMap(data, query), partitions(data.partitions));
    const aside = h('.stack', freeGpus(data.gpus), reservations(data.reservations), outOfService(data));
    return [h('h1.unseen', 'Cluster'), figures(data), h('.columns', main, aside)];
  },
};
