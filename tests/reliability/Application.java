import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** One tenant's producers and consumers on the Java client; workload.py describes the history. */
final class Application {
  private static final List<String> TOPICS = List.of("orders", "payments");
  private static final long PAUSE_MILLIS = 600;

  private final Map<String, Object> common = new HashMap<>();
  private final String tenant;
  private final String groupProtocol;
  private volatile boolean finishing;
  private volatile boolean rejoining;

  private interface Work {
    void run() throws InterruptedException;
  }

  private Application(String bootstrap, String tenant, String login, String token, String protocol) {
    this.tenant = tenant;
    this.groupProtocol = protocol;
    common.put("bootstrap.servers", bootstrap);
    common.put("security.protocol", "SASL_PLAINTEXT");
    common.put("sasl.mechanism", "PLAIN");
    common.put(
        "sasl.jaas.config",
        "org.apache.kafka.common.security.plain.PlainLoginModule required"
            + " username=\"%s\" password=\"%s\";".formatted(login, token));
  }

  public static void main(String[] args) throws IOException {
    Application application = new Application(args[0], args[1], args[2], args[3], args[4]);
    start(application::produce);
    start(application::transact);
    start(() -> application.consume("first"));
    start(() -> application.consume("second"));
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String command = commands.readLine(); command != null; command = commands.readLine()) {
      switch (command) {
        case "finish" -> application.finishing = true;
        case "rejoin" -> application.rejoining = true;
        default -> throw new IllegalArgumentException("unknown command " + command);
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private static void note(String event) {
    System.out.println(event.replace('\n', ' '));
  }

  private static void start(Work work) {
    new Thread(
            () -> {
              try {
                work.run();
              } catch (InterruptedException | RuntimeException error) {
                error.printStackTrace();
                note("fatal " + error + " from " + error.getCause());
              }
            })
        .start();
  }

  private static void retrying(Runnable call) {
    while (true) {
      try {
        call.run();
        return;
      } catch (TimeoutException error) {
        note("error transaction " + error);
      }
    }
  }

  private KafkaProducer<String, String> producer(Map<String, Object> own) {
    Map<String, Object> settings = new HashMap<>(common);
    settings.put("delivery.timeout.ms", 300_000);
    settings.put("max.block.ms", 300_000);
    settings.putAll(own);
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  private ProducerRecord<String, String> record(String producer, int number) {
    String key = tenant + ":" + producer + ":" + number;
    int size = number % 199 == 0 ? 70_000 : 100;
    String value = key.repeat(size / key.length() + 1).substring(0, size);
    return new ProducerRecord<>(TOPICS.get(number % 4 / 2), number % 2, key, value);
  }

  private void produce() throws InterruptedException {
    try (KafkaProducer<String, String> producer = producer(Map.of("enable.idempotence", true))) {
      for (int number = 0; !finishing; Thread.sleep(PAUSE_MILLIS)) {
        for (int i = 0; i < 40; i++) {
          ProducerRecord<String, String> record = record("idempotent", number++);
          producer.send(
              record,
              (where, error) ->
                  note(error == null ? "acked " + record.key() : "fatal delivery " + error));
        }
      }
    }
    note("finished idempotent");
  }

  private void transact() throws InterruptedException {
    Map<String, Object> own = Map.of("transactional.id", "writer", "transaction.timeout.ms", 300_000);
    try (KafkaProducer<String, String> producer = producer(own)) {
      retrying(producer::initTransactions);
      boolean done = false;
      for (int count = 1; !done; count++) {
        Thread.sleep(PAUSE_MILLIS);
        boolean last = finishing;
        done = transaction(producer, (count - 1) * 12, last || count % 3 != 0) && last;
      }
    }
    note("finished transactional");
  }

  /** Returns whether it committed. */
  private boolean transaction(KafkaProducer<String, String> producer, int first, boolean commit) {
    List<String> keys = new ArrayList<>();
    boolean committed = false;
    producer.beginTransaction();
    try {
      for (int number = first; number < first + 12; number++) {
        ProducerRecord<String, String> record = record("transactional", number);
        keys.add(record.key());
        producer.send(record);
      }
      producer.flush();
      if (commit) {
        retrying(producer::commitTransaction);
        committed = true;
      }
    } catch (KafkaException error) {
      // After a fatal error, the abort throws too.
      note("error transaction " + error + " from " + error.getCause());
    }
    if (!committed) {
      retrying(producer::abortTransaction);
    }
    for (String key : keys) {
      note((committed ? "acked " : "aborted ") + key);
    }
    return committed;
  }

  private void consume(String member) throws InterruptedException {
    Map<String, Object> settings = new HashMap<>(common);
    settings.putAll(Map.of("group.id", "readers", "group.protocol", groupProtocol));
    settings.putAll(Map.of("auto.offset.reset", "earliest", "isolation.level", "read_committed"));
    settings.putAll(Map.of("enable.auto.commit", false, "max.poll.records", 10_000));
    if (groupProtocol.equals("classic")) {
      settings.putAll(Map.of("session.timeout.ms", 20_000, "heartbeat.interval.ms", 1000));
    }
    while (true) {
      try (KafkaConsumer<String, String> consumer =
          new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
        consumer.subscribe(TOPICS, new Assignments(member));
        while (!(rejoining && member.equals("second"))) {
          readAndCommit(consumer, member);
          Thread.sleep(PAUSE_MILLIS);
        }
        rejoining = false;
      }
    }
  }

  private static void readAndCommit(KafkaConsumer<String, String> consumer, String member) {
    Map<TopicPartition, OffsetAndMetadata> reached = new HashMap<>();
    try {
      for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
        TopicPartition where = new TopicPartition(record.topic(), record.partition());
        CRC32 crc = new CRC32();
        crc.update(record.value().getBytes(UTF_8));
        note("read %s %s %s %s %s".formatted(member, where, record.offset(), record.key(), crc.getValue()));
        reached.put(where, new OffsetAndMetadata(record.offset() + 1));
      }
      if (!reached.isEmpty()) {
        consumer.commitSync(reached);
        reached.forEach((where, offset) -> note("committed " + where + " " + offset.offset()));
      }
    } catch (KafkaException error) {
      note("error consumer " + error);
    }
  }

  private record Assignments(String member) implements ConsumerRebalanceListener {
    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      partitions.forEach(where -> note("assigned " + member + " " + where));
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      // Every poll's records are committed before the next.
    }
  }
}
