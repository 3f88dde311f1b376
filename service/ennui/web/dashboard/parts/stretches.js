// Turns an item's buckets into rates that are steady enough to draw.

import { sum } from "../words.js";

const MOST_STRETCHES = 16;
const CLICKS_A_STRETCH = 20;
const Z = 1.96;

/** Each stretch's rate and 95% interval, placed at its middle. The first and last also reach out to the ends. */
export function stretches(buckets, range) {
  const clicks = range?.[1] === 1 ? Math.abs(sum(buckets, "reward")) : Infinity;
  const wanted = Math.min(Math.max(Math.floor(clicks / CLICKS_A_STRETCH), 2), MOST_STRETCHES);
  let before = 0;
  const rows = grouped(buckets, sum(buckets, "impressions") / wanted).map((group) => {
    const size = sum(group, "impressions");
    const rate = sum(group, "reward") / size;
    before += size;
    return { views: before - size / 2, rate, ...interval(rate, size, range) };
  });
  return rows.length ? [{ ...rows[0], views: 0 }, ...rows, { ...rows.at(-1), views: before }] : [];
}

/** Counted from the newest, which is only partly full. Buckets that began together share their rewards, so stay together. */
function grouped(buckets, size) {
  const groups = [];
  let left = sum(buckets, "impressions");
  for (const bucket of buckets.toReversed()) {
    const [open] = groups;
    const full = open && sum(open, "impressions") >= size && left >= size / 2 && bucket.started_at < open[0].started_at;
    if (!open || full) groups.unshift([]);
    groups[0].unshift(bucket);
    left -= bucket.impressions;
  }
  return groups;
}

/** Wilson's interval, which is on the safe side for any bounded reward. Unbounded rewards get none. */
function interval(rate, size, range) {
  if (!range) return { low: rate, high: rate };
  const [least, most] = range;
  const part = Math.min(Math.max((rate - least) / (most - least), 0), 1);
  const middle = part + Z ** 2 / (2 * size);
  const reach = Z * Math.sqrt((part * (1 - part)) / size + Z ** 2 / (4 * size ** 2));
  const scaled = (value) => least + ((most - least) * value) / (1 + Z ** 2 / size);
  return { low: scaled(middle - reach), high: scaled(middle + reach) };
}
