// Shares against usage over time, and budgets, for one level of the tree of accounts.
import {bar, card, h, link, nothing, table} from './dom.js';
import {get} from './server.js';
import {count, day, percent} from './words.js';

const COLOURS = 6;
const height = fraction => ({height: `${100 * fraction || 0}%`});
const colourOf = position => `colour${Math.min(position, COLOURS)}`;
const hours = amount => amount < 10 ? amount.toFixed(1) : count(amount);

function usageByDay({members, days, first_day: first}) {
  const top = Math.max(...days);
  if (top === 0) return card('Usage by day', nothing(`Nothing has run in the last ${days.length} days.`));
  const named = members.slice(0, COLOURS);
  const column = (total, at) => {
    const rest = total - named.reduce((sum, member) => sum + member.days[at], 0);
    const piece = (name, amount, position) =>
      h(`span.${colourOf(position)}`, {title: `${name}: ${hours(amount)} hours`, style: height(amount / top)});
    const pieces = named.map((member, position) => piece(member.name, member.days[at], position));
    pieces.push(piece('others', rest, COLOURS));
    return h('.day', h('.pile', pieces), h('span.muted', day(first + 86400 * at)));
  };
  const legend = [
    ...named.map((member, position) => h('li', h(`i.${colourOf(position)}`), member.name)),
    members.length > COLOURS && h('li', h(`i.${colourOf(COLOURS)}`), 'others')
  ];
  const chart = h('.days', {'role': 'img', 'aria-label': 'Hours of billing on each day'}, days.map(column));
  const caption = h('p.muted.caption', `The tallest column is ${hours(top)} hours of billing.`);
  return card('Usage by day', h('ul.legend', legend), chart, caption);
}

/** Each bar is the member's part of that day's usage. The line is its share. */
function trend(member, all, position) {
  const parts = member.days.map((amount, at) => amount / all[at] || 0);
  const top = Math.max(member.share, ...parts) || 1;
  return h('.trend',
    {'role': 'img', 'aria-label': parts.map(percent).join(', '), 'style': {'--share': `${100 * member.share / top}%`}},
    parts.map(part => h(`span.${colourOf(position)}`, {title: percent(part), style: height(part / top)})));
}

function standing({share, usage}) {
  if (usage > 1.1 * share) return h('span.badge.pending', 'over');
  return usage < 0.9 * share ? h('span.badge.completed', 'under') : h('span.badge', 'even');
}

const accountLink = (account, id) => h('a', {id, href: link('accounts', {within: account})}, account);

function shares({members, days, left_out: leftOut}) {
  const columns = [
    ['Account or user', each => each.is_user ? h('span.muted', each.name) : accountLink(each.name), 'cut'],
    ['Share', each => percent(each.share), 'number'],
    ['Usage', each => percent(each.usage), 'number'],
    ['Standing', standing],
    ['Each day, against its share', each => trend(each, days, members.indexOf(each)), 'wide.minor'],
  ];
  const caption =
    'Usage is as fair share counts it, with older days counting for less. Those under their share go first.';
  return card('Shares against usage', table(columns, members),
    leftOut > 0 && nothing(`And ${count(leftOut)} that have used less.`), h('p.muted.caption', caption));
}

function budget({account, user, granted, used, held, left}) {
  const name = h('strong', user ? `${user} in ${account}` : account);
  const parts = [[used / granted, left < granted / 10 ? 'out' : 'used'], [held / granted, 'waiting']];
  return h('li', [
    h('.spread', name, h('span', h('b', hours(left / 60)), ' hours left')),
    bar(`${percent(used / granted)} used`, ...parts),
    h('span.muted', `${hours(used / 60)} used and ${hours(held / 60)} held by running jobs, of ${hours(granted / 60)}`),
  ]);
}

const budgets = all => card('Budgets', all.length ? h('ul.items', all.map(budget)) : nothing('None is set here.'));

function myShare({account, factor}) {
  const heading = h('.spread', accountLink(account, `mine ${account}`), factor.toFixed(2));
  return h('li', heading, bar(`${factor.toFixed(2)} of 1`, [factor, 'used']));
}

const myShares = mine => mine.length > 0 && card('My fair-share factor', h('ul.items', mine.map(myShare)));

export const accounts = {
  title: () => 'Accounts',
  rest: 20,
  load: ({query}) => get('accounts', {within: query.within}),
  draw(data) {
    const nameOf = account => account === 'root' ? 'All accounts' : account;
    const above = data.above.map(
      account => [h('a', {href: link('accounts', {within: account})}, nameOf(account)), h('span.muted', ' / ')]);
    return [
      h('h1.heading', above, nameOf(data.within)),
      h('.columns', h('.stack', usageByDay(data), shares(data)),
        h('.stack', myShares(data.mine), budgets(data.budgets))),
    ];
  },
};
