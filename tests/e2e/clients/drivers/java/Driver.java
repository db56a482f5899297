import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Driver for the Java client: what 2.8 and 4.4 have in common. A subclass adds the rest. */
abstract class Driver {
  static final Duration POLL = Duration.ofMillis(100);
  static final boolean CLASSIC = System.getenv("KAFKA_GROUP_PROTOCOL").equals("classic");

  abstract List<String> groups(Admin admin) throws Exception;

  abstract int partitions(Admin admin, String topic) throws Exception;

  void subscribeToPattern(KafkaConsumer<String, String> consumer, String pattern) {
    consumer.subscribe(Pattern.compile(pattern));
  }

  void run(String[] args) throws Exception {
    switch (args[0]) {
      case "produce" -> produce(args[1], args[2], List.of(args).subList(3, args.length));
      case "send" -> send(args.length > 1 ? args[1] : null);
      case "stream" -> stream(args[1], Integer.parseInt(args[2]), args[3]);
      case "consume" -> read(args[1], consumer -> consumer.subscribe(List.of(args[2])));
      case "match" -> read(args[1], consumer -> subscribeToPattern(consumer, args[2]));
      case "transact" -> transact(args[1], args[2], args[3]);
      case "admin" -> admin(args[1], args[2], args[3], args[4]);
      default -> throw new IllegalArgumentException("unknown command " + args[0]);
    }
  }

  static Map<String, Object> settings(Map<String, Object> own) {
    Map<String, Object> settings = new HashMap<>(own);
    settings.put("bootstrap.servers", System.getenv("KAFKA_BOOTSTRAP"));
    String login = System.getenv("KAFKA_LOGIN");
    if (login != null) {
      settings.put("security.protocol", "SASL_PLAINTEXT");
      settings.put("sasl.mechanism", "PLAIN");
      settings.put(
          "sasl.jaas.config",
          "org.apache.kafka.common.security.plain.PlainLoginModule required"
              + " username=\"%s\" password=\"%s\";".formatted(login, System.getenv("KAFKA_TOKEN")));
    }
    return settings;
  }

  static Future<Void> endOfInput() {
    return CompletableFuture.runAsync(
        () -> {
          try {
            System.in.readAllBytes();
          } catch (IOException error) {
            throw new UncheckedIOException(error);
          }
        });
  }

  /** Prints the records, and tells whether there were any. */
  static boolean print(ConsumerRecords<String, String> records) {
    records.forEach(record -> System.out.println(record.topic() + " " + record.value()));
    return !records.isEmpty();
  }

  private static KafkaProducer<String, String> producer(Map<String, Object> own) {
    return new KafkaProducer<>(settings(own), new StringSerializer(), new StringSerializer());
  }

  private static KafkaConsumer<String, String> consumer(String group) {
    Map<String, Object> settings =
        settings(
            Map.of(
                "group.id", group,
                "auto.offset.reset", "earliest",
                "enable.auto.commit", false,
                "isolation.level", "read_committed",
                "fetch.max.wait.ms", 100));
    settings.putAll(CLASSIC ? Map.of("heartbeat.interval.ms", 200) : Map.of("group.protocol", "consumer"));
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }

  private static void produce(String topic, String codec, List<String> values) throws Exception {
    try (var producer = producer(Map.of("enable.idempotence", true, "compression.type", codec))) {
      Future<?>[] sent = new Future<?>[values.size()];
      for (int index = 0; index < sent.length; index++) {
        sent[index] = producer.send(new ProducerRecord<>(topic, index % 2, null, values.get(index)));
      }
      for (Future<?> future : sent) {
        future.get();
      }
    }
  }

  private static void send(String transactionalId) throws Exception {
    // The least that Java allows, in place of five minutes.
    Map<String, Object> own = new HashMap<>(Map.of("metadata.max.idle.ms", 5000, "metadata.max.age.ms", 500));
    own.put("metadata.recovery.rebootstrap.trigger.ms", 2000);
    boolean transacts = transactionalId != null;
    if (transacts) {
      own.put("transactional.id", transactionalId);
    }
    try (var producer = producer(own)) {
      if (transacts) {
        producer.initTransactions();
      }
      var input = new BufferedReader(new InputStreamReader(System.in));
      for (String line; (line = input.readLine()) != null; ) {
        if (transacts) {
          producer.beginTransaction();
        }
        Map<String, Future<?>> sent = new HashMap<>();
        for (String word : line.split(" ")) {
          String[] parts = word.split("=");
          sent.put(parts[1], producer.send(new ProducerRecord<>(parts[0], 0, null, parts[1])));
        }
        boolean aborted = transacts && !sent.values().stream().allMatch(Driver::succeeds);
        if (aborted) {
          producer.abortTransaction();
        } else if (transacts) {
          producer.commitTransaction();
        }
        sent.forEach(
            (value, result) ->
                System.out.println((!aborted && succeeds(result) ? "acknowledged " : "failed ") + value));
      }
    }
  }

  private static void stream(String topic, int partitions, String stem) throws Exception {
    Future<Void> ended = endOfInput();
    try (var producer = producer(Map.of("enable.idempotence", true))) {
      for (int number = 0; !ended.isDone(); number++) {
        String value = stem + ":" + number;
        producer.send(
            new ProducerRecord<>(topic, number % partitions, null, value),
            (stored, error) -> System.out.println((error == null ? "acknowledged " : "failed ") + value));
        Thread.sleep(5);
      }
    }
  }

  private static boolean succeeds(Future<?> result) {
    try {
      result.get();
      return true;
    } catch (ExecutionException | InterruptedException error) {
      error.printStackTrace();
      return false;
    }
  }

  private static void read(String group, java.util.function.Consumer<KafkaConsumer<String, String>> subscribe) {
    try (var consumer = consumer(group)) {
      subscribe.accept(consumer);
      for (var ended = endOfInput(); !ended.isDone(); ) {
        if (print(consumer.poll(POLL))) {
          consumer.commitSync();
        }
      }
    }
  }

  private static void transact(String id, String topic, String group) throws Exception {
    try (var producer = producer(Map.of("transactional.id", id));
        var consumer = consumer(group)) {
      producer.initTransactions();
      producer.beginTransaction();
      producer.send(new ProducerRecord<>(topic, 0, null, "aborted")).get();
      producer.abortTransaction();
      producer.beginTransaction();
      producer.send(new ProducerRecord<>(topic, 0, null, "committed")).get();
      producer.sendOffsetsToTransaction(
          Map.of(new TopicPartition(topic, 1), new OffsetAndMetadata(7)), consumer.groupMetadata());
      producer.commitTransaction();
    }
  }

  private void admin(String topic, String group, String created, String doomed) throws Exception {
    try (Admin admin = Admin.create(settings(Map.of()))) {
      admin.listTopics().names().get().forEach(name -> System.out.println("topic " + name));
      groups(admin).forEach(name -> System.out.println("group " + name));
      System.out.println("partitions " + partitions(admin, topic));
      var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
      var config = admin.describeConfigs(List.of(resource)).all().get().get(resource);
      System.out.println("retention " + config.get("retention.ms").value());
      var offsets = admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
      offsets.forEach(
          (at, committed) ->
              System.out.println("offset " + at.topic() + " " + at.partition() + " " + committed.offset()));
      admin.createTopics(List.of(new NewTopic(created, Optional.of(1), Optional.empty()))).all().get();
      admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(3))).all().get();
      admin.deleteTopics(List.of(doomed)).all().get();
      admin.deleteConsumerGroups(List.of(group)).all().get();
    }
  }
}
