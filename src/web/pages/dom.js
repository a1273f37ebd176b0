// Makes elements. What is given as text stays text: nothing here or elsewhere parses HTML.

/** h('a.quiet', {href}, 'text', child, [more]). Children that are null or false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag || 'div');
  element.classList.add(...classes);
  const hasAttributes = rest[0]?.constructor === Object;
  for (const [name, value] of Object.entries(hasAttributes ? rest.shift() : {})) {
    if (name === 'style') {
      for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
    } else if (name.startsWith('on')) {
      element.addEventListener(name.slice(2), value);
    } else if (value !== false && value != null) {
      element.setAttribute(name, value);
    }
  }
  element.append(...rest.flat(Infinity).filter(child => child != null && child !== false));
  return element;
}

/** An address within the dashboard. Parameters that are empty are left out. */
export function link(path, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return `#/${path}${query && '?'}${query}`;
}

export const card = (title, ...content) => h('section.card', h('h2', title), content);
export const nothing = text => h('p.muted', text);
export const badge = state => h(`span.badge.${state.toLowerCase()}`, state.toLowerCase().replaceAll('_', ' '));

/** A column is [heading, cell, classes]. `minor` ones are left out on a phone. */
export function table(columns, rows) {
  const cell = (tag, [, , classes], ...content) => h(classes ? `${tag}.${classes}` : tag, ...content);
  const head = h('tr', columns.map(column => cell('th', column, {scope: 'col'}, column[0])));
  const body = rows.map(row => h('tr', columns.map(column => cell('td', column, column[1](row)))));
  return h('.scroll', h('table', h('thead', head), h('tbody', body)));
}

/** Each part is [fraction, class]. */
export function bar(label, ...parts) {
  const width = fraction => ({style: {width: `${100 * Math.min(fraction || 0, 1)}%`}});
  const pieces = parts.map(([fraction, kind]) => h(`span.${kind}`, width(fraction)));
  return h('.bar', {'role': 'img', 'aria-label': label, 'title': label}, pieces);
}
