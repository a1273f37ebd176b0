// Numbers and times, as people read them.

export const count = number => Math.round(number).toLocaleString('en');
export const percent = fraction => fraction > 0 && fraction < 0.005 ? '<1%' : `${Math.round(100 * fraction)}%`;
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

export function size(bytes) {
  const power = Math.max(0, Math.min(Math.floor(Math.log2(bytes) / 10), 5));
  const number = bytes / 1024 ** power;
  return `${number.toFixed(number < 10 && power > 0 ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'][power]}`;
}

/** In its two largest units. */
export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const parts = [[whole / 86400, 'd'], [whole / 3600 % 24, 'h'], [whole / 60 % 60, 'm'], [whole % 60, 's']];
  const first = parts.findIndex(([amount]) => amount >= 1);
  const shown = parts.slice(first, first + 2).filter(([amount]) => amount >= 1);
  return shown.map(([amount, unit]) => Math.floor(amount) + unit).join(' ') || '0s';
}

export function moment(seconds) {
  const date = new Date(1000 * seconds);
  const isToday = date.toDateString() === new Date().toDateString();
  const clock = {hour: '2-digit', minute: '2-digit', hourCycle: 'h23'};
  return date.toLocaleString([], isToday ? clock : {month: 'short', day: 'numeric', ...clock});
}

export const day = seconds =>
  new Date(1000 * seconds).toLocaleDateString([], {month: 'short', day: 'numeric', timeZone: 'UTC'});
