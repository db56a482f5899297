// Works out why a group is behind, from a few looks at it. It knows nothing of pages.

import { approximate, count, counted, duration, sum } from "./format.js";
import { isRebalancing } from "./groups.js";
import { heldText, limitOf, share } from "./quota.js";

/** @typedef {{time: number, group: Group, holding: QuotaUse[]}} Look */
/** @typedef {{tone: import("./widgets.js").Tone, title: string, advice: string}} Finding */
/** @typedef {{seconds: number, arriving: number, consumed: number}} Pace messages per second */

/** Consumers commit every five seconds by default, so a shorter watch says nothing of their pace. */
const SHORTEST_WATCH_SECONDS = 14;
/** A healthy consumer is behind by what arrives between two commits. */
const KEEPING_UP_SECONDS = 10;
/** A step is a jump if it is this many times any other, and what arrived meanwhile. */
const JUMP_FACTOR = 10;

/** @type {(tone: Finding["tone"], title: string, advice: string) => Finding} */
const finding = (tone, title, advice) => ({ tone, title, advice });

/** @type {(group: Group, offset: Offset) => Member[]} */
export const readersOf = ({ members }, { topic, partition }) =>
  members.filter(({ topics }) => Object.hasOwn(topics, topic) && topics[topic].includes(partition));

/** @param {Offset} offset */
const placeOf = ({ topic, partition }) => `${topic} ${partition}`;

/** @param {Offset[]} offsets */
const namePartitions = ([{ topic, partition }, ...more]) =>
  `partition ${partition} of ${topic}${more.length ? ` and ${count(more.length)} more` : ""}`;

/**
 * How far each partition has moved from one look to another; null where either does not know.
 * @param {Look} first
 * @param {Look} last
 * @param {"committed" | "end_offset"} key
 */
function moves(first, last, key) {
  const before = new Map(first.group.offsets.map((offset) => [placeOf(offset), offset[key]]));
  return last.group.offsets.map((offset) => {
    const [old, now] = [before.get(placeOf(offset)) ?? null, offset[key]];
    return { offset, by: old === null || now === null ? null : now - old };
  });
}

/**
 * The last step in which the commits moved as no steady consumer moves them.
 * @param {Look[]} looks
 * @returns {{at: number, by: number} | undefined} `at` is the look after it
 */
function lastJump(looks) {
  const steps = looks.slice(1).map((look, index) => {
    const moved = moves(looks[index], look, "committed");
    const back = sum(moved, ({ by }) => Math.min(by ?? 0, 0));
    return { at: index + 1, by: back || sum(moved, ({ by }) => by), lag: looks[index].group.lag ?? 0 };
  });
  return steps.findLast((step) => {
    if (step.by <= 0) return step.by < 0;
    const isAlone = steps.every((other) => other === step || other.by * JUMP_FACTOR < step.by);
    const arrived = sum(moves(looks[step.at - 1], looks[step.at], "end_offset"), ({ by }) => by);
    const hadMembers = looks[step.at - 1].group.members.length + looks[step.at].group.members.length > 0;
    return isAlone && step.by > JUMP_FACTOR * arrived && (!hadMembers || step.by > step.lag / 2) && step.lag > 1;
  });
}

/** @param {Look[]} looks */
const sinceJump = (looks) => looks.slice(lastJump(looks)?.at ?? 0);

/**
 * @param {Look[]} looks oldest first
 * @returns {Pace | null} null until it has been watched for long enough, since its last jump
 */
export function pace(looks) {
  const [first, last] = [sinceJump(looks)[0], looks[looks.length - 1]];
  const seconds = (last.time - first.time) / 1000;
  if (seconds < SHORTEST_WATCH_SECONDS) return null;
  const rate = (/** @type {"committed" | "end_offset"} */ key) =>
    sum(moves(first, last, key), ({ by }) => Math.max(by ?? 0, 0)) / seconds;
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
 * What keeps the group's clients out.
 * @param {Namespace} home
 */
const shutOut = (home) =>
  [
    !home.active &&
      finding("bad", `Namespace ${home.id} is inactive.`, "Its clients are shut out until it is activated."),
    home.restrictions.some(({ kind }) => kind === "suspension") &&
      finding("bad", `Namespace ${home.id} is suspended.`, "Its clients are shut out until it is resumed."),
    share(home, "connections") !== null &&
      home.usage.connections >= (limitOf(home, "connections") ?? 0) &&
      finding(
        "warn",
        `${home.id} has used all its connections.`,
        "Further consumers cannot connect until the quota is raised.",
      ),
  ].filter((found) => found !== false);

/**
 * The quotas that have made consumers wait during the last few looks.
 * @param {Look[]} looks
 */
function heldBack(looks) {
  const holding = looks.slice(-3).flatMap((look) => look.holding);
  const slowing = holding.filter(({ key }) => key === "fetch_bytes_per_second" || key === "requests_per_second");
  return [...new Map(slowing.map((quota) => [heldText(quota), quota]))].map(([title, { scope }]) => {
    const whose = scope === "client" ? "that client down, which may be this group's consumer" : "its consumers down";
    return finding("warn", title, `The proxy slows ${whose}. Raise the quota, or read less.`);
  });
}

/**
 * What the offsets themselves show to be amiss, whatever the pace.
 * @param {Look[]} looks
 */
function irregularities(looks) {
  const { offsets } = looks[looks.length - 1].group;
  /** @type {(picks: (offset: Offset) => unknown, describe: (where: string) => Finding) => Finding[]} */
  const where = (picks, describe) => (offsets.some(picks) ? [describe(namePartitions(offsets.filter(picks)))] : []);
  const lost = sum(offsets, (offset) => offset.lost ?? 0);
  const jump = lastJump(looks);
  const restart = "On its next start it goes where auto.offset.reset says.";
  return [
    ...where(
      (offset) => offset.lost,
      (place) =>
        finding(
          "bad",
          `${counted(lost, "offset")} on ${place} ${lost === 1 ? "was" : "were"} deleted before it committed there.`,
          `Retention, or a deletion of records, has passed its offset. ${restart}`,
        ),
    ),
    ...where(
      (offset) => offset.unknown === "beyond the end",
      (place) =>
        finding("bad", `Its offset is beyond the end of ${place}.`, `It was set so, or the log was cut back. ${restart}`),
    ),
    ...where(
      (offset) => offset.unknown === "no leader",
      (place) => finding("bad", `No leader answers for ${place}.`, "Nothing can be read there, and its lag is unknown."),
    ),
    ...where(
      (offset) => offset.unknown === "no commit",
      (place) => finding("warn", `It has no commit on ${place}.`, "Messages are there, and its lag on them is unknown."),
    ),
    ...(jump
      ? [
          finding(
            "warn",
            `Its offsets jumped ${jump.by < 0 ? "back" : "ahead"} by ${count(Math.abs(jump.by))}.`,
            jump.by < 0
              ? "They were reset, or a consumer went back. Those messages will be read again."
              : "They were reset, or a consumer skipped ahead or committed a long run at once. Offsets cannot tell whether those messages were read.",
          ),
        ]
      : []),
  ];
}

/**
 * The partitions that have had messages to read throughout, and no commit.
 * @param {Look[]} looks
 */
function stuckPartitions(looks) {
  const [first, last] = [sinceJump(looks)[0], looks[looks.length - 1]];
  const waiting = new Set(first.group.offsets.filter(({ lag }) => (lag ?? 0) > 1).map(placeOf));
  return moves(first, last, "committed")
    .filter(({ offset, by }) => by === 0 && waiting.has(placeOf(offset)))
    .map(({ offset }) => offset);
}

/**
 * A consumer may stop one short, on a transaction's end marker.
 * @param {Offset} offset
 */
const awaitsTransaction = ({ committed, stable_offset }) =>
  stable_offset !== undefined && committed !== null && committed >= stable_offset - 1;

/**
 * @param {Look[]} looks
 * @param {number} lag more than none
 * @param {Pace | null} measured
 */
function whyBehind(looks, lag, measured) {
  const { group } = looks[looks.length - 1];
  const behind = group.offsets.filter((offset) => offset.lag);
  if (behind.every(awaitsTransaction)) {
    const advice = "A consumer that reads only committed messages cannot pass it. Look at the producer.";
    return [finding("warn", `It is waiting for a transaction that is open on ${namePartitions(behind)}.`, advice)];
  }
  if (!measured?.consumed && behind.every((offset) => offset.lag === 1)) {
    const advice = "That may be a transaction's end marker, which no consumer reads.";
    return [finding("plain", "It is at most one offset behind.", advice)];
  }
  const held = heldBack(looks);
  if (held.length) return held;
  const stuck = stuckPartitions(looks).filter(
    (offset) => !awaitsTransaction(offset) && (!group.members.length || readersOf(group, offset).length),
  );
  if (measured?.consumed && stuck.length) {
    const title = `It is stuck on ${namePartitions(stuck)}, while its others move.`;
    const advice = `Look in the consumer's log for a failure at offset ${stuck[0].committed}.`;
    return [finding("bad", title, advice), ...sharing(group, false)];
  }
  const main = progress(lag, measured);
  if (main.tone !== "good") return [main, ...sharing(group, Boolean(measured?.consumed))];
  const unread = sharing(group, false);
  return unread.length ? unread : [main];
}

/**
 * @param {Look[]} looks oldest first
 * @param {Namespace} home
 * @returns {Finding[]} the main one first
 */
export function diagnose(looks, home) {
  const { group } = looks[looks.length - 1];
  const { lag, members, state } = group;
  const amiss = irregularities(looks);
  if (lag === 0)
    return amiss.length ? amiss : [finding("good", "It is up to date.", "It has committed all that its topics hold.")];
  if (isRebalancing(state)) {
    const advice =
      "If this keeps happening, a member is restarting, or takes longer than max.poll.interval.ms between polls.";
    return [...amiss, finding("warn", "It is sharing out its partitions again.", advice), ...shutOut(home)];
  }
  const measured = pace(looks);
  // Consumers that assign their own partitions commit without being members.
  if (!members.length && !measured?.consumed) {
    const advice = "Start the application. If it is running, look for it under Refusals.";
    return [...amiss, finding("bad", "No consumer is in this group.", advice), ...shutOut(home)];
  }
  if (lag === null) {
    const untold = finding("plain", "It has committed no offsets yet.", "Its lag is unknown until it does.");
    return [...(amiss.length ? amiss : [untold]), ...heldBack(looks), ...shutOut(home)];
  }
  const causes = whyBehind(looks, lag, measured).filter(({ tone }) => tone !== "good" || !amiss.length);
  return [...amiss, ...causes, ...(causes[0]?.tone === "good" ? [] : shutOut(home))];
}
