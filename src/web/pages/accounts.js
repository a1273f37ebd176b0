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
    const parts = [...named.map(member => [member.name, member.days[at]]), ['others', rest]];
    const pieces =
      parts.map(([name, amount], position) => h(`span.${colourOf(position === named.length ? COLOURS : position)}`,
                  {title: `${name}: ${hours(amount)} hours`, style: height(amount / top)}));
    return h('.day', h('.pile', pieces), h('span.muted', day(first + 86400 * at)));
  };
  const legend = [
    ...named.map((member, position) => h('li', h(`i.${colourOf(position)}`), member.name)),
    members.length > COLOURS && h('li', h(`i.${colourOf(COLOURS)}`), 'others')
  ];
  return card('Usage by day',
    h('.spread', h('ul.legend', legend), h('span.muted', `The tallest is ${hours(top)} hours of billing`)),
    h('.days', {'role': 'img', 'aria-label': 'Hours of billing on each day'}, days.map(column)));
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

function shares({members, days, left_out: leftOut}) {
  return card('Shares against usage',
    table(
      [
        [
          'Account or user',
          each => each.is_user ? h('span.muted', each.name) :
                                 h('a', {href: link('accounts', {within: each.name})}, each.name),
          'cut'
        ],
        ['Share', each => percent(each.share), 'number'],
        ['Usage', each => percent(each.usage), 'number'],
        ['Standing', standing],
        ['Each day, against its share', each => trend(each, days, members.indexOf(each)), 'wide.minor'],
      ],
      members),
    leftOut > 0 && nothing(`And ${count(leftOut)} that have used less.`),
    h('p.muted.caption',
      'Usage is as fair share counts it, with older days counting for less. Those who are under their share go first.'));
}

function budgets(all) {
  const items =
    all.map(({account, user, granted, used, held, left}) => h('li',
              h('.spread', h('strong', user ? `${user} in ${account}` : account),
                h('span', h('b', hours(left / 60)), ' hours left')),
              bar(`${percent(used / granted)} used`, [used / granted, left < granted / 10 ? 'out' : 'used'],
                [held / granted, 'waiting']),
              h('span.muted',
                `${hours(used / 60)} used and ${hours(held / 60)} held by running jobs, of ${hours(granted / 60)}`)));
  return card('Budgets', items.length ? h('ul.items', items) : nothing('None is set here.'));
}

function myShares(mine) {
  const items =
    mine.map(({account, factor}) => h('li',
               h('.spread', h('a', {id: `mine ${account}`, href: link('accounts', {within: account})}, account),
                 factor.toFixed(2)),
               bar(`${factor.toFixed(2)} of 1`, [factor, 'used'])));
  return items.length > 0 && card('My fair-share factor', h('ul.items', items));
}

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
