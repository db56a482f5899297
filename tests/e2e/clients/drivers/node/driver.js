// Driver for kafkajs.
import { once } from "node:events";
import process from "node:process";
import kafkajs from "kafkajs";

const { CompressionTypes, ConfigResourceTypes, Kafka, Partitioners, logLevel } = kafkajs;
const { KAFKA_BOOTSTRAP, KAFKA_LOGIN, KAFKA_TOKEN } = process.env;

const kafka = new Kafka({
  brokers: KAFKA_BOOTSTRAP.split(","),
  sasl: KAFKA_LOGIN && { mechanism: "plain", username: KAFKA_LOGIN, password: KAFKA_TOKEN },
  logLevel: logLevel.ERROR,
  logCreator: () => (entry) => process.stderr.write(`${JSON.stringify(entry.log)}\n`),
});

const say = (...words) => process.stdout.write(`${words.join(" ")}\n`);

async function using(client, action) {
  await client.connect();
  await action(client);
  await client.disconnect();
}

const idempotentProducer = (settings) =>
  kafka.producer({ idempotent: true, createPartitioner: Partitioners.DefaultPartitioner, ...settings });

const read = (groupId, subscription) =>
  using(kafka.consumer({ groupId, heartbeatInterval: 200, maxWaitTimeInMs: 100 }), async (consumer) => {
    await consumer.subscribe({ topics: [subscription], fromBeginning: true });
    await consumer.run({ eachMessage: async ({ topic, message }) => say(topic, message.value) });
    await once(process.stdin.resume(), "end");
  });

const commands = {
  produce: (topic, codec, ...values) =>
    using(idempotentProducer(), (producer) =>
      producer.send({
        topic,
        compression: CompressionTypes[codec.toUpperCase()],
        messages: values.map((value, index) => ({ value, partition: index % 2 })),
      }),
    ),

  consume: read,

  match: (group, pattern) => read(group, new RegExp(`^${pattern}`)),

  transact: (transactionalId, topic, consumerGroupId) =>
    using(idempotentProducer({ transactionalId, maxInFlightRequests: 1 }), async (producer) => {
      const first = await producer.transaction();
      await first.send({ topic, messages: [{ value: "aborted", partition: 0 }] });
      await first.abort();
      const second = await producer.transaction();
      await second.send({ topic, messages: [{ value: "committed", partition: 0 }] });
      await second.sendOffsets({
        consumerGroupId,
        topics: [{ topic, partitions: [{ partition: 1, offset: "7" }] }],
      });
      await second.commit();
    }),

  admin: (topic, groupId, created, doomed) =>
    using(kafka.admin(), async (admin) => {
      for (const name of await admin.listTopics()) say("topic", name);
      for (const group of (await admin.listGroups()).groups) say("group", group.groupId);
      say("partitions", (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions.length);
      const { resources } = await admin.describeConfigs({
        resources: [{ type: ConfigResourceTypes.TOPIC, name: topic, configNames: ["retention.ms"] }],
      });
      say("retention", resources[0].configEntries[0].configValue);
      for (const entry of await admin.fetchOffsets({ groupId })) {
        for (const { partition, offset } of entry.partitions) say("offset", entry.topic, partition, offset);
      }
      await admin.createTopics({ topics: [{ topic: created, numPartitions: 1 }], waitForLeaders: false });
      await admin.createPartitions({ topicPartitions: [{ topic, count: 3 }] });
      await admin.deleteTopics({ topics: [doomed] });
      await admin.deleteGroups([groupId]);
    }),
};

const [command, ...args] = process.argv.slice(2);
await commands[command](...args);
