// The admin API's replies. Only the type checker reads this file; having no exports makes its names global.

/** @typedef {"viewer" | "topic_admin" | "namespace_admin" | "admin"} Role */

/**
 * @template T
 * @typedef {{items: T[], next: string | null, total: number, unreachable?: Unreachable[]}} List
 */

/** @typedef {{cluster: string, reason: string}} Unreachable */

/**
 * @typedef {{name: string, role: Role, tenant: string | null, state: boolean, usage: boolean, schemas: boolean,
 *   clusters: string[], defaults: {tenant: string, vertical: string}, version: string}} Operator
 */

/**
 * @typedef {{name: string, reachable: boolean, brokers: number, brokers_reachable: number, namespaces: number,
 *   listeners: string[], state: {cached: boolean, age_seconds: number} | null}} Cluster
 */

/**
 * @typedef {{listener: string, active: string, choice: "automatic" | "pinned" | "this replica only",
 *   switches: number, clusters: {name: string, up: boolean, seconds: number}[]}} Failover
 */

/**
 * @typedef {{topics: number, partitions: number, connections: number, produce_bytes_per_second: number,
 *   fetch_bytes_per_second: number}} Usage
 */

/** @typedef {"client" | "namespace" | "tenant"} Scope */
/** @typedef {Record<string, number | string | undefined>} Quota */
/** @typedef {{min?: number, max?: number, allowed?: string[], default?: string | number}} Bound */
/** @typedef {Record<string, Bound | "unlimited">} Bounds */
/** @typedef {{key: string, value: number, scope: Scope, target: string, source: string, binds: boolean}} Limit */

/**
 * @typedef {{target: string, kind: string, key: string | null, value: number | null, by: string,
 *   reason: string | null, since: string, until: string | null}} Restriction
 */

/** @typedef {{target: string, scope: Scope, key: string, value: number, used: number | null, holding: boolean}} QuotaUse */

/**
 * @typedef {{namespace: string, client?: string, topic?: string, produce_bytes_per_second: number,
 *   fetch_bytes_per_second: number, requests_per_second?: number}} TopRow
 */
/** @typedef {{by: string, items: TopRow[], all_replicas: boolean}} Top */

/**
 * @typedef {{produced_bytes: number, fetched_bytes: number, requests: number, stored_byte_hours: number | null,
 *   partition_hours: number}} UsageAmounts
 */
/** @typedef {UsageAmounts & Partial<Record<Bill["by"], string>>} UsageRow */
/**
 * @typedef {{by: Scope | "day" | "hour", from: string, to: string, all_storage: boolean, damaged_records: number,
 *   items: UsageRow[]}} Bill
 */

/** @typedef {{quota: Quota, limits: Limit[], restrictions: Restriction[]}} Limited */
/**
 * @typedef {Partial<Record<"namespaces" | "clients" | "tokens" | "grants_held" | "grants_given" | "acls" | "ontologies"
 *   | "topics" | "groups" | "subjects", string[]>>} Holdings
 */
/**
 * @typedef {Limited & Holdings & {name: string, share: boolean, declared_in: string | null,
 *   usage: {namespaces: number, clients: number}}} Tenant
 */
/** @typedef {{quota: Quota, tenant_quota: Quota, topic_settings: Bounds, live: object}} Defaults */

/**
 * @typedef {Limited & {id: string, prefix: string, app_id: string | null, dotted_names: string, everyone: string[],
 *   active: boolean, clusters: string[],
 *   adopt: {topics: string[], groups: string[], transactional_ids: string[], subjects?: string[]},
 *   local_names: string[], topic_aliases: Record<string, string>,
 *   topic_settings: Bounds, bounds: Record<string, Bound & {source: string}>,
 *   declared_in: string | null, listed: boolean, usage: Usage}} Namespace
 */

/**
 * @typedef {{time: number, produce_bytes_per_second: number, fetch_bytes_per_second: number,
 *   requests_per_second: number, connections: number}} Sample
 */

/**
 * @typedef {{name: string, namespace: string, cluster_name: string, active: boolean, partitions: number,
 *   clusters: string[], ontology?: string}} Topic
 */

/** @typedef {{name: string, value: string | null, source: "topic" | "default"}} TopicSetting */
/**
 * @typedef {{bounds: Record<string, Bound>,
 *   clusters: {cluster: string, error: string | null, settings: TopicSetting[]}[]}} TopicSettings
 */

/**
 * @typedef {{partition: number, leader: number | null, first_offset: number | null, end_offset: number | null,
 *   stable_offset?: number}} Partition
 */

/**
 * @typedef {{cluster: string, error: string | null, exists: boolean, partitions: Partition[], groups: Group[],
 *   other_groups: number}} TopicOnCluster
 */

/** @typedef {{name: string, namespace: string, cluster_name: string, clusters: TopicOnCluster[]}} Inspection */

/** @typedef {{id: string, client_id: string, topics: Record<string, number[]>}} Member */

/**
 * @typedef {{topic: string, partition: number, committed: number | null, end_offset: number | null,
 *   lag: number | null, stable_offset?: number, lost?: number,
 *   unknown?: "no leader" | "no commit" | "beyond the end"}} Offset
 */

/**
 * @typedef {{cluster: string, topic: string, partition: number, from: number | null, to: number, lag: number,
 *   note: string | null}} OffsetMove
 */

/**
 * @typedef {{name: string, namespace: string | null, cluster_name: string, type: string, state: string,
 *   lag: number | null, lag_is_partial?: boolean, members: Member[], offsets: Offset[]}} Group
 */

/**
 * @typedef {{name: string, namespace: string, cluster_name: string, cluster: string, type: string,
 *   state: string}} ListedGroup
 */

/**
 * @typedef {{cluster_name: string, held_by: QuotaUse[],
 *   clusters: {cluster: string, error: string | null, group: Group | null}[]}} GroupReply
 */

/** @typedef {{encoding: "utf8" | "base64" | "json", data: string, schema_id?: number, decode_error?: string}} Bytes */

/**
 * @typedef {{version: number, id: number, type: string, schema: string,
 *   references: {name: string, subject: string, version: number}[]}} SchemaVersion
 */

/**
 * @typedef {{name: string,
 *   subjects: {subject: string, registry_name: string, total: number, versions: SchemaVersion[]}[]}} TopicSchemas
 */

/**
 * @typedef {{partition: number, offset: number, time: number, key: Bytes | null, value: Bytes | null,
 *   value_size: number, headers: {name: string, value: Bytes | null, cut?: boolean}[], cut?: string[]}} Message
 */

/**
 * @typedef {{cluster: string, messages: Message[], scanned: number, stopped_by: string | null,
 *   open_transactions: number[]}} Peek
 */

/**
 * @typedef {{kind: "home" | "everyone" | "grant" | "acl" | "observer", target: string, actions: string[],
 *   covers_all: boolean, detail: string | null}} RightSource
 */
/** @typedef {{login: string, rights: string[], operations: string[], written_as: string, sources: RightSource[]}} Access */

/**
 * @typedef {{namespace: string, principal: string, host: string, resource: string, pattern: string, name: string,
 *   operation: string, permission: string}} Acl
 */

/** @typedef {{login: string, target: string, actions: string[], declared_in: string | null}} Grant */

/**
 * @typedef {Limited & {login: string, name: string, vertical: string, tenant: string, home: string, rights: string[],
 *   aliases: string[], names: string, grants: Grant[], tokens: number, declared_in: string | null,
 *   groups: string[] | null, transactional_ids: string[] | null, admin: boolean, observer: boolean,
 *   made_by_team: boolean}} KafkaClient
 */

/**
 * @typedef {{id: string, label: string | null, issued: string | null, last_used: string | null, expires: string | null,
 *   declared_in: string | null}} Token
 */

/**
 * @typedef {Record<"listener" | "cluster" | "bootstrap" | "kcat" | "java" | "librdkafka", string> &
 *   {producers_only: boolean}} Connection
 */

/** @typedef {{kind: string, name: string, tenant: string | null, detail: string}} Drift */

/**
 * @typedef {{refused: string[], warnings: string[],
 *   changes: {kind: string, name: string, change: string, keys: {key: string, from: unknown, to: unknown}[]}[],
 *   access: {login: string, target: string, gains: string[], loses: string[]}[],
 *   names: {kind: string, cluster_name: string, from: string | null, to: string | null}[],
 *   disconnected: {login: string, reason: string, active: boolean}[]}} Plan
 */

/** @typedef {{namespaces: string[], granted: boolean, live: boolean}} Listing */

/**
 * @typedef {{name: string, namespace: string, input: boolean, notification: boolean, schema_json: string | null,
 *   input_topic: string | null, notification_topic: string | null, error_topic: string | null,
 *   schema_enforced: boolean, declared_in: string | null}} Ontology
 */

/**
 * @typedef {{namespace: string, topic: string, cluster_name: string, listed_as: string | null, rights: string[],
 *   alias_for?: string, cannot_create?: string, operations?: string[], limits?: Limit[], restrictions?: Restriction[]}
 *   | {namespace: string, subject: string, registry_name: string, listed_as: string | null, may: string[],
 *   topic?: string}
 *   | {error: string, reason: string}} Explanation
 */

/**
 * @typedef {{time: number, event: string, login?: string, address?: string, home?: string, api?: string,
 *   name?: string, error?: string, reason?: string}} Refusal
 */

/**
 * @typedef {"recorded" | "unowned" | "deactivated" | "reactivated" | "updated" | "copied" | "grown"
 *   | "deleted"} RescanOutcome
 */

/**
 * @typedef {Record<RescanOutcome, {count: number, names: string[]}>
 *   & {topics: number, unreachable: Unreachable[], faults: string[], milliseconds: number}} Rescan
 */
