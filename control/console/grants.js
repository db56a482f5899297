// A client's grants, and the switches that edit rights in place.

import { get, post, put, remove } from "./api.js";
import { ask, attempt } from "./dialog.js";
import { h } from "./dom.js";
import { checkboxes, input, namespaceIds, suggesting } from "./fields.js";
import { maySee } from "./session.js";
import { otherSources, whatRemains } from "./sources.js";
import { table } from "./table.js";
import { ACTIONS, button, code, empty, fileMark, rights, row, section } from "./widgets.js";

/** @type {Promise<unknown>} each switch reads the actions and writes them back, so they take turns */
let lastSwitch = Promise.resolve();

/**
 * One switch for each action. Taking an action away asks first.
 * @param {object} subject
 * @param {string} subject.login
 * @param {string} subject.target
 * @param {"home" | "grant"} subject.source
 * @param {string[]} subject.shown
 * @param {() => Promise<string[]>} subject.read the actions as they are now, so that an old page undoes nothing
 * @param {(actions: string[]) => Promise<unknown>} subject.write
 */
export function actionSwitches({ login, target, source, shown, read, write }) {
  /** @type {(action: string, allowed: boolean) => Promise<import("./dialog.js").Outcome>} */
  async function set(action, allowed) {
    const turn = lastSwitch.then(async () => {
      const held = await read();
      await write(ACTIONS.filter((other) => (other === action ? allowed : held.includes(other))));
    });
    lastSwitch = turn.catch(() => null);
    await turn;
    return { say: `${allowed ? "Gave" : "Took"} ${action} on ${target} ${allowed ? "to" : "from"} ${login}.` };
  }

  /** @param {string} action */
  async function takeAway(action) {
    const others = await otherSources({ login, target, source }, [action]);
    const kept = { say: `${login} still has ${action} there by other means.`, warn: true };
    ask({
      title: `Take ${action} from ${login}?`,
      verb: "Take away",
      danger: true,
      body: whatRemains(others, ["Its open connections lose this right on ", code(target), " at once."]),
      submit: async () => ({ ...(await set(action, false)), ...(others.length > 0 && kept) }),
    });
  }

  /** @param {string} action */
  const toggle = (action) => attempt(() => (shown.includes(action) ? takeAway(action) : set(action, true)));

  return row(
    ACTIONS.map((action) => {
      const state = { "aria-checked": String(shown.includes(action)), "aria-label": `${action} on ${target}` };
      return h(
        "button",
        { type: "button", class: "switch", role: "switch", ...state, onclick: () => void toggle(action) },
        action,
      );
    }),
  );
}

/**
 * Asks for whichever of the client and the target is not given.
 * @param {{login?: string, target?: string}} given
 */
export async function addGrant({ login, target }) {
  const forms = "tenant/namespace, tenant/*, tenant/namespace/topic or tenant/namespace/stem*";
  const missing = login
    ? suggesting("Target", input("target", { required: true }), await namespaceIds(), forms)
    : suggesting(
        "Client",
        input("login", { required: true }),
        (await get(["clients"], { limit: 1000 })).items.map((/** @type {KafkaClient} */ client) => client.login),
      );
  ask({
    title: login ? `New grant for ${login}` : `Grant access to ${target}`,
    verb: "Grant",
    body: [missing, checkboxes("Actions", "actions", ACTIONS, ["consume"])],
    async submit(values) {
      const actions = values.chosen("actions");
      if (!actions.length) throw new Error("Tick at least one action.");
      const grant = await post(["grants"], {
        login: login ?? values.text("login"),
        target: target ?? values.text("target"),
        actions,
      });
      return { say: `Gave ${actions.join(" and ")} on ${grant.target} to ${grant.login}.` };
    },
  });
}

/** @param {Grant} grant */
async function removeGrant({ login, target, actions }) {
  const others = await otherSources({ login, target, source: "grant" }, actions);
  ask({
    title: `Remove the grant on ${target}?`,
    verb: "Remove grant",
    danger: true,
    body: whatRemains(others, `The open connections of ${login} lose it at once.`),
    async submit() {
      const { kept_by } = await remove(["grants"], { login, target });
      const rest = kept_by ? ` ${login} still has rights there by other means.` : "";
      return { say: `Removed the grant on ${target}.${rest}`, warn: Boolean(kept_by) };
    },
  });
}

/** @param {Grant} grant */
const grantSwitches = ({ login, target, actions }) =>
  actionSwitches({
    login,
    target,
    source: "grant",
    shown: actions,
    async read() {
      /** @type {KafkaClient} */
      const { grants } = await get(["clients", login]);
      return grants.find((grant) => grant.target === target && !grant.declared_in)?.actions ?? [];
    },
    write: (wanted) =>
      wanted.length ? put(["grants"], { login, target, actions: wanted }) : remove(["grants"], { login, target }),
  });

/**
 * @param {KafkaClient} client
 * @param {boolean} mayEdit
 */
export function grantSection({ login, grants }, mayEdit) {
  const editable = (/** @type {Grant} */ grant) => mayEdit && !grant.declared_in && maySee(grant.target);
  /** @type {import("./table.js").Column<Grant>[]} */
  const columns = [
    { title: "Target", cell: ({ target }) => code(target) },
    {
      title: "Allows",
      kind: "long",
      cell: (grant) => (editable(grant) ? grantSwitches(grant) : rights(grant.actions)),
    },
    {
      title: "Actions",
      kind: "end",
      cell: (grant) =>
        grant.declared_in
          ? fileMark(grant.declared_in)
          : editable(grant) &&
            button("Remove", () => attempt(() => removeGrant(grant)), {
              kind: "small",
              label: `Remove the grant on ${grant.target}`,
            }),
    },
  ];
  return section(
    { title: "Grants", actions: mayEdit && button("New grant", () => attempt(() => addGrant({ login }))) },
    grants.length
      ? table("Grants", columns, grants)
      : empty("No grants", "A grant lets it use topics outside its home."),
  );
}
