// Numbers and times as people say them.

const format = (options) => {
  const formatter = new Intl.NumberFormat("en", options);
  return (value) => (Number.isFinite(value) ? formatter.format(value) : "–");
};

export const whole = format({ maximumFractionDigits: 0 });
export const short = format({ notation: "compact", maximumSignificantDigits: 3 });
const cents = format({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const amount = (value) => (Number.isInteger(value) ? whole(value) : cents(value));
export const share = format({ style: "percent" });
export const change = format({ style: "percent", signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const roughChange = format({ style: "percent", signDisplay: "exceptZero", maximumSignificantDigits: 2 });
const percent = format({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
const smallPercent = format({ style: "percent", maximumSignificantDigits: 2 });

export const count = (number, noun) => `${whole(number)} ${noun}${Math.round(number) === 1 ? "" : "s"}`;
export const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
export const date = (seconds) => new Date(seconds * 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

export const dateOf = (text) => date(Date.parse(text) / 1000);
export const until = (text) => (text ? `until ${dateOf(text)}` : "until it is ended");
export const tagWords = (tags) => tags.map((tag) => `“${tag}”`).join(" and ");
export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

const UNITS = Object.entries({ day: 86_400, hour: 3600, minute: 60, second: 1 });

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? [];
  return unit ? count(seconds / size, unit) : `${seconds.toFixed(2)} seconds`;
}

export function ago(at) {
  const seconds = Date.now() / 1000 - at;
  return seconds < 5 ? "just now" : `${duration(seconds)} ago`;
}

/** A slot whose rewards run from 0 to 1 counts clicks. Any other speaks of rewards. */
export function measureOf({ reward_range: range }) {
  if (range?.[0] !== 0 || range[1] !== 1) {
    return { range, name: "Mean reward", noun: "Reward", axis: ".3~g", rate: short, total: (reward) => `${short(reward)} in rewards` };
  }
  const rate = (value) => (value > 0 && value < 0.001 ? smallPercent(value) : percent(value > 1 && value < Infinity ? 1 : value));
  return { range, name: "Click rate", noun: "Clicks", axis: ".2~%", rate, total: (reward) => count(reward, "click") };
}

const POLICIES = {
  auto: ["Automatic", "Finds what people click, and moves on when they tire of it."],
  random: ["Random rotation", "Gives every item the same chance. A fair thing to compare against."],
  baseline: ["The page's own list", "Shows the list that each request brings, so readers see what they do today."],
  newest: ["Newest first", "Shows the items that were published last."],
  fixed: ["Fixed list", "Always shows the items that you list, in that order."],
  thompson: ["Thompson sampling", "A textbook rule that assumes nobody gets bored."],
  "epsilon-greedy": ["Epsilon-greedy", "Shows the best so far, and now and then a random item."],
  "ucb-threshold": ["UCB-Threshold", "The published rule, exactly. It needs a horizon and one way to set its threshold."],
  "ucb-threshold-exp3": ["UCB-Threshold with EXP3", "The published rule that searches for its own threshold."],
};

export const policyName = (name) => POLICIES[name]?.[0] ?? name;
export const policyHint = (name) => POLICIES[name]?.[1] ?? "";
export const learns = (policy) => !["random", "fixed", "baseline", "newest"].includes(policy);
