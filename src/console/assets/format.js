// Times and amounts, as people read them.

export function duration(seconds) {
  if (seconds == null) return "–";
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  return roughly(seconds);
}

export function roughly(seconds) {
  const whole = Math.round(seconds);
  const parts = [[whole / 86400, "d"], [(whole / 3600) % 24, "h"], [(whole / 60) % 60, "m"], [whole % 60, "s"]];
  const shown = parts.slice(parts.findIndex(([count], place) => count >= 1 || place === 3));
  return shown.slice(0, 2).map(([count, unit]) => Math.floor(count) + unit).join(" ");
}

const DATE = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
});

export const moment = (time) => (time ? DATE.format(new Date(time)) : "–");
export const hours = (number) => number.toLocaleString(undefined, { maximumFractionDigits: number < 10 ? 2 : 0 });
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
