// Works out why a group is behind, from a few looks at it. It knows nothing of pages.

import { approximate, byteRate, count, counted, duration, sum } from "./format.js";
import { isRebalancing } from "./groups.js";
import { limitOf, NEARLY, share } from "./quota.js";

/** @typedef {{time: number, group: Group}} Look */
/** @typedef {{tone: import("./widgets.js").Tone, title: string, advice: string}} Finding */
/** @typedef {{seconds: number, arriving: number, consumed: number}} Pace messages per second */

/** Consumers commit every five seconds by default, so a shorter watch says nothing of their pace. */
const SHORTEST_WATCH_SECONDS = 14;
/** A healthy consumer is behind by what arrives between two commits. */
const KEEPING_UP_SECONDS = 10;

/** @type {(tone: Finding["tone"], title: string, advice: string) => Finding} */
const finding = (tone, title, advice) => ({ tone, title, advice });

/** @type {(group: Group, offset: Offset) => Member[]} */
export const readersOf = ({ members }, { topic, partition }) =>
  members.filter(({ topics }) => Object.hasOwn(topics, topic) && topics[topic].includes(partition));

/**
 * @param {Look[]} looks oldest first
 * @returns {Pace | null} null until it has been watched for long enough
 */
export function pace(looks) {
  const [first, last] = [looks[0], looks[looks.length - 1]];
  const seconds = (last.time - first.time) / 1000;
  if (seconds < SHORTEST_WATCH_SECONDS) return null;
  const place = (/** @type {Offset} */ { topic, partition }) => `${topic} ${partition}`;
  const before = new Map(first.group.offsets.map((offset) => [place(offset), offset]));
  const rate = (/** @type {"committed" | "end_offset"} */ key) =>
    sum(last.group.offsets, (offset) => {
      const [old, now] = [before.get(place(offset))?.[key] ?? null, offset[key]];
      return old === null || now === null ? 0 : Math.max(0, now - old);
    }) / seconds;
  return { seconds, arriving: rate("end_offset"), consumed: rate("committed") };
}

/**
 * @param {number} lag more than none
 * @param {Pace | null} measured
 */
function progress(lag, measured) {
  if (!measured)
    return finding("plain", `${counted(lag, "message")} behind.`, "Measuring its pace, which takes 15 seconds…");
  const { seconds, arriving, consumed } = measured;
  const rates = `${approximate(arriving)} messages arrive each second, and it commits ${approximate(consumed)}.`;
  if (!consumed) {
    const causes = "Look in the consumer's log for a message that it keeps failing on, or a missing commit.";
    return finding("bad", `It has committed nothing for ${duration(seconds)}.`, causes);
  }
  if (lag <= arriving * KEEPING_UP_SECONDS)
    return finding("good", "It is keeping up.", "Its lag is what arrives between commits.");
  if (consumed > arriving) {
    return finding(
      "warn",
      "It is catching up.",
      `${rates} That will take about ${duration(lag / (consumed - arriving))}.`,
    );
  }
  return finding("bad", "Messages arrive faster than it consumes them.", rates);
}

/**
 * What in the sharing of partitions holds the group back.
 * @param {Group} group
 * @param {boolean} tooSlow
 */
function sharing(group, tooSlow) {
  const { members, offsets } = group;
  const lag = group.lag ?? 0;
  const unread = offsets.filter((offset) => offset.lag && !readersOf(group, offset).length);
  const [worst] = offsets.toSorted((one, other) => (other.lag ?? 0) - (one.lag ?? 0));
  const partitions = new Set(
    members.flatMap(({ topics }) =>
      Object.entries(topics).flatMap(([topic, numbers]) => numbers.map((number) => `${topic} ${number}`)),
    ),
  ).size;
  const findings = [];
  if (unread.length && partitions) {
    const topics = [...new Set(unread.map(({ topic }) => topic))].join(", ");
    findings.push(
      finding(
        "warn",
        `No member reads ${counted(unread.length, "partition")} with lag.`,
        `Check that the consumers still subscribe to ${topics}.`,
      ),
    );
  }
  if (!tooSlow) return findings;
  if (offsets.length > 1 && (worst.lag ?? 0) > 0.8 * lag) {
    const title = `Partition ${worst.partition} of ${worst.topic} holds ${count((100 * (worst.lag ?? 0)) / lag)}% of the lag.`;
    findings.push(finding("warn", title, "Look for one very busy key, or one slow member."));
  } else if (members.length < partitions) {
    findings.push(
      finding(
        "plain",
        "More consumers could share the work.",
        `It has ${counted(members.length, "member")} for ${counted(partitions, "partition")}.`,
      ),
    );
  } else if (partitions && !/share/i.test(group.type)) {
    findings.push(
      finding(
        "plain",
        "More consumers would sit idle.",
        "It has a member for every partition. Make them faster, or grow the topic.",
      ),
    );
  }
  return findings;
}

/**
 * What in its home holds the group back.
 * @param {Namespace} home
 */
function limits(home) {
  const reached = (/** @type {keyof Usage} */ key) => (share(home, key) ?? 0) >= NEARLY;
  const fetchQuota = byteRate(limitOf(home, "fetch_bytes_per_second") ?? 0);
  return [
    !home.active &&
      finding("bad", `Namespace ${home.id} is inactive.`, "Its clients are shut out until it is activated."),
    reached("fetch_bytes_per_second") &&
      finding(
        "warn",
        `${home.id} is at its fetch quota of ${fetchQuota}.`,
        "The proxy slows its consumers down. Raise the quota, or read less.",
      ),
    share(home, "connections") !== null &&
      home.usage.connections >= (limitOf(home, "connections") ?? 0) &&
      finding(
        "warn",
        `${home.id} has used all its connections.`,
        "Further consumers cannot connect until the quota is raised.",
      ),
  ].filter((found) => found !== false);
}

/**
 * @param {Look[]} looks oldest first
 * @param {Namespace} home
 * @returns {Finding[]} the main one first
 */
export function diagnose(looks, home) {
  const { group } = looks[looks.length - 1];
  const { lag, members, state } = group;
  if (lag === 0) return [finding("good", "It is up to date.", "It has committed all that its topics hold.")];
  if (isRebalancing(state)) {
    const advice =
      "If this keeps happening, a member is restarting, or takes longer than max.poll.interval.ms between polls.";
    return [finding("warn", "It is sharing out its partitions again.", advice), ...limits(home)];
  }
  const measured = pace(looks);
  // Consumers that assign their own partitions commit without being members.
  if (!members.length && !measured?.consumed) {
    return [
      finding(
        "bad",
        "No consumer is in this group.",
        "Start the application. If it is running, look for it under Refusals.",
      ),
      ...limits(home),
    ];
  }
  if (lag === null)
    return [finding("plain", "It has committed no offsets yet.", "Its lag is unknown until it does."), ...limits(home)];
  if (!measured?.consumed && group.offsets.every((offset) => (offset.lag ?? 0) <= 1)) {
    return [
      finding(
        "plain",
        "It is at most one offset behind.",
        "That may be a transaction's end marker, which no consumer reads.",
      ),
    ];
  }
  const main = progress(lag, measured);
  if (main.tone === "good") return [main];
  return [main, ...limits(home), ...sharing(group, Boolean(measured?.consumed))];
}
