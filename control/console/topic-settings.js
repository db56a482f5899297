// A topic's settings, and changing them.

import { get, patch } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { field, input } from "./fields.js";
import { sentence } from "./format.js";
import { region } from "./region.js";
import { mayChange, severalClusters } from "./session.js";
import { table } from "./table.js";
import { badge, button, code, muted, notice, row, section } from "./widgets.js";

/** Those under which Kafka may delete messages that it would have kept. */
const DESTRUCTIVE = /retention|cleanup\.policy|compaction\.lag/;

/** @param {Bound | undefined} bound */
const boundText = ({ min, max, allowed } = {}) =>
  [allowed && `one of ${allowed.join(", ")}`, min !== undefined && `at least ${min}`, max !== undefined && `at most ${max}`]
    .filter(Boolean)
    .join(", ");

/** @param {string} name */
const warningFor = (name) =>
  DESTRUCTIVE.test(name) && notice("warn", "Kafka deletes for good whatever messages the new value no longer keeps.");

/**
 * @param {string[]} path
 * @param {TopicSetting} setting
 * @param {Bound | undefined} bound
 */
function change(path, { name, value }, bound) {
  const hint = boundText(bound) && `Its namespace allows ${boundText(bound)}.`;
  ask({
    title: `Change ${name}`,
    verb: "Save",
    body: [field("Value", input("value", { value }), hint), warningFor(name)],
    async submit(values) {
      const { changes } = await patch(path, { settings: { [name]: values.text("value") } });
      return { say: `${name} is now ${changes[0].to}.` };
    },
  });
}

/**
 * @param {string[]} path
 * @param {string} name
 */
function reset(path, name) {
  ask({
    title: `Reset ${name}?`,
    verb: "Reset",
    danger: true,
    body: [h("p", {}, "It goes back to the brokers' value, kept within the namespace's bounds."), warningFor(name)],
    async submit() {
      await patch(path, { reset: [name] });
      return { say: `Reset ${name}.` };
    },
  });
}

/** @param {string[]} topicPath */
export function settingsView(topicPath) {
  const path = [...topicPath, "settings"];

  /** @param {TopicSettings} reply */
  function render({ clusters, bounds }) {
    /** @type {(import("./table.js").Column<TopicSetting> | false)[]} */
    const columns = [
      { title: "Setting", cell: ({ name }) => code(name) },
      { title: "Value", cell: ({ value }) => (value === null ? muted("Not shown") : value ? code(value) : muted("Empty")) },
      { title: "Set by", cell: ({ source }) => (source === "topic" ? badge("the topic") : muted("the brokers")) },
      { title: "Bound", kind: "wide", cell: ({ name }) => muted(boundText(bounds[name])) },
      mayChange("topic_admin") && {
        title: "Actions",
        kind: "end",
        cell: (setting) =>
          row(
            setting.source === "topic" &&
              button("Reset", () => reset(path, setting.name), { kind: "small", label: `Reset ${setting.name}` }),
            button("Change", () => change(path, setting, bounds[setting.name]), {
              kind: "small",
              label: `Change ${setting.name}`,
            }),
          ),
      },
    ];
    return clusters.map(({ cluster, error, settings }) => {
      if (error) return notice("bad", `Cluster ${cluster} could not be asked.`, sentence(error));
      if (!settings.length) return notice("warn", `Cluster ${cluster} does not have this topic.`);
      const ownFirst = settings.toSorted((one, other) => other.source.localeCompare(one.source));
      const head = severalClusters()
        ? { title: `Settings on ${cluster}`, about: "A change goes to every cluster" }
        : { title: "Settings" };
      return section(head, table("Settings", columns, ownFirst));
    });
  }

  return region(() => get(path), render);
}
